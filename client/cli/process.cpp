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
namespace {

/// Files in memory never fill up, as pipes do, so nobody has to drain them meanwhile.
int memoryFile() {
  const int descriptor = memfd_create("looptune", MFD_CLOEXEC);
  if (descriptor < 0)
    throw CommandError(std::string("cannot make a file in memory: ") + std::strerror(errno));
  return descriptor;
}

} // namespace

Process::Process(Words command, const std::filesystem::path &directory, std::string_view input)
    : output_(memoryFile()), errors_(memoryFile()) {
  const int source = memoryFile();
  int error = writeAll(source, input) && lseek(source, 0, SEEK_SET) == 0 ? 0 : errno;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, source, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors_, STDERR_FILENO);
  if (!directory.empty())
    posix_spawn_file_actions_addchdir_np(&files, directory.c_str());
  std::vector<char *> arguments;
  for (std::string &word : command)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  if (error == 0)
    error = posix_spawnp(&pid_, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(source);
  if (error != 0) {
    close(output_);
    close(errors_);
    throw CommandError("cannot run " + command[0] + (directory.empty() ? "" : " in " + directory.string()) +
                       ": " + std::strerror(error));
  }
}

Process::~Process() {
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(output_);
  close(errors_);
}

Process::Result Process::wait() {
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  const auto contents = [](int descriptor) {
    return readFile("/proc/self/fd/" + std::to_string(descriptor));
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(output_), contents(errors_)};
}

} // namespace looptune
