#include "client/cc/in_build.h"

#include "client/toolchain/compilation.h"
#include "client/toolchain/flags.h"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <iostream>
#include <sys/wait.h>

namespace looptune {
namespace {

struct Ancestor {
  std::string name;
  pid_t parent = 0;
  /// The pid and the start time, which tell the process from an earlier one with the same pid.
  std::string identity;
};

Ancestor ancestor(pid_t pid) {
  constexpr std::size_t startTime = 19;
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  const std::size_t open = status.find('(');
  const std::size_t close = status.rfind(')');
  const Words fields = close == std::string::npos ? Words() : splitCommand(status.substr(close + 1));
  if (fields.size() <= startTime)
    return {};
  return {status.substr(open + 1, close - open - 1), std::stoi(fields[1]),
          std::to_string(pid) + " " + fields[startTime]};
}

} // namespace

std::string parentName() {
  return ancestor(getppid()).name;
}

void noteOnce(const std::string &text) {
  std::string build;
  for (Ancestor each = ancestor(getppid()); !each.name.empty(); each = ancestor(each.parent)) {
    if (isAny(each.name, {"make", "gmake", "ninja", "samu", "cargo"}))
      build = each.identity;
    else if (!isAny(each.name, {"sh", "dash", "bash", "cmake"}))
      break;
  }
  std::error_code ignored;
  const fs::path marker = fs::temp_directory_path(ignored) / ("looptune-note-" + nameFor(build + text));
  if (build.empty() || close(open(marker.c_str(), O_CREAT | O_EXCL | O_WRONLY, S_IRUSR)) == 0 ||
      !fs::exists(marker, ignored))
    std::cerr << "looptune: note: " + text + "\n";
}

int runAsSelf(const Words &command) {
  // With SIGCHLD ignored, there would be no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  const int status = waitFor(startProcess({.command = command, .signalIfOrphaned = SIGTERM}));
  if (WIFSIGNALED(status))
    std::raise(WTERMSIG(status));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

bool attempt(const std::function<void()> &step) try {
  step();
  return true;
} catch (const std::exception &) {
  return false;
}

} // namespace looptune
