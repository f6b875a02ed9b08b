#include "client/lib/launcher.h"

#include "proto/deadline.h"
#include "proto/installation.h"

#include <absl/strings/str_cat.h>

#include <array>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace looptune {
namespace {

/// In a session of its own, with none of the caller's descriptors: a pipe that it held would never close.
int spawnDaemon(const Home &home, std::string executable, pid_t &pid) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, home.log.c_str(), O_WRONLY | O_APPEND | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const std::array<char *, 2> arguments{executable.data(), nullptr};
  const int error = posix_spawnp(&pid, executable.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  return error;
}

std::string lastLineOf(const std::filesystem::path &log) {
  std::ifstream in(log);
  std::string last;
  for (std::string line; std::getline(in, line);)
    last = line;
  return last;
}

std::string defaultExecutable() {
  Dl_info library{};
  dladdr(reinterpret_cast<void *>(defaultExecutable), &library);
  for (const std::filesystem::path &file :
       {siblingExecutable("looptuned"),
        std::filesystem::path(library.dli_fname ? library.dli_fname : "").parent_path() / "../bin/looptuned"})
    if (std::error_code ignored; file.is_absolute() && std::filesystem::exists(file, ignored))
      return file.lexically_normal();
  return "looptuned";
}

} // namespace

absl::Status probe(const std::string &socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  int error = ENAMETOOLONG;
  if (socket.size() < sizeof address.sun_path) {
    socket.copy(static_cast<char *>(address.sun_path), socket.size());
    const int descriptor = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    error =
        connect(descriptor, reinterpret_cast<const sockaddr *>(&address), sizeof address) == 0 ? 0 : errno;
    close(descriptor);
  }
  return error == 0 ? absl::OkStatus()
                    : absl::UnavailableError(
                          absl::StrCat("no daemon listens on ", socket, ": ", std::strerror(error)));
}

absl::Status ensureDaemon(const Home &home, const std::string &executable) {
  using namespace std::chrono_literals;
  const std::string program = executable.empty() ? defaultExecutable() : executable;
  const Deadline deadline(20);
  pid_t child = 0;
  absl::Status reached = probe(home.socket);
  for (; !reached.ok() && !deadline.passed(); reached = probe(home.socket)) {
    if (const int error = child == 0 ? spawnDaemon(home, program, child) : 0; error != 0)
      return absl::UnavailableError(absl::StrCat("cannot start ", program, ": ", std::strerror(error)));
    std::this_thread::sleep_for(2ms);
    int status = 0;
    if (waitpid(child, &status, WNOHANG) != child)
      continue;
    if (!WIFEXITED(status) || WEXITSTATUS(status) != alreadyRunningStatus)
      return absl::UnavailableError("the daemon did not start: " + lastLineOf(home.log));
    // The holder of the lock is either about to listen or about to exit.
    child = 0;
    std::this_thread::sleep_for(50ms);
  }
  if (child != 0)
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
  return reached;
}

} // namespace looptune
