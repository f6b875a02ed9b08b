#include "client/cli/process.h"

#include "client/cli/exit.h"
#include "client/cli/files.h"

#include <csignal>
#include <cstring>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace looptune {

std::vector<char *> argumentsOf(Words &words) {
  std::vector<char *> arguments;
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  return arguments;
}

MemoryFile::MemoryFile() : descriptor_(memfd_create("looptune", MFD_CLOEXEC)) {
  if (descriptor_ < 0)
    throw CommandError(std::string("cannot make a file in memory: ") + std::strerror(errno));
}

MemoryFile::~MemoryFile() {
  close(descriptor_);
}

std::string MemoryFile::contents() const {
  return readFile("/proc/self/fd/" + std::to_string(descriptor_));
}

Process::Process(Words command, const std::filesystem::path &directory, std::string_view input) {
  const MemoryFile source;
  int error =
      writeAll(source.descriptor(), input) && lseek(source.descriptor(), 0, SEEK_SET) == 0 ? 0 : errno;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, source.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output_.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors_.descriptor(), STDERR_FILENO);
  if (!directory.empty())
    posix_spawn_file_actions_addchdir_np(&files, directory.c_str());
  const std::vector<char *> arguments = argumentsOf(command);
  if (error == 0)
    error = posix_spawnp(&pid_, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    throw CommandError("cannot run " + command[0] + (directory.empty() ? "" : " in " + directory.string()) +
                       ": " + std::strerror(error));
}

Process::~Process() {
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

Process::Result Process::wait() {
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output_.contents(), errors_.contents()};
}

} // namespace looptune
