#include "client/lib/connection.h"
#include "support/deadline.h"
#include "support/installation.h"
#include "support/process.h"

#include <absl/strings/str_cat.h>

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fstream>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <thread>

namespace looptune {
namespace {

/// The daemon gets its own session and none of the caller's descriptors, or it might keep a pipe open.
pid_t startDaemon(const Home &home, const std::string &executable) {
  const Descriptor nothing = openFile("/dev/null", O_RDONLY);
  const Descriptor log(open(home.log.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (log.get() < 0)
    throw std::runtime_error("cannot write " + home.log.string() + ": " + std::strerror(errno));
  return startProcess({.command = {executable},
                       .streams = {nothing.get(), log.get(), log.get()},
                       .group = Launch::Group::OwnSession,
                       .isolated = true});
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
    const Descriptor peer(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    error =
        connect(peer.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) == 0 ? 0 : errno;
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
    if (child == 0)
      child = startDaemon(home, program);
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
