#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <sys/resource.h>

namespace looptune {

enum class ExitStatus : std::uint8_t { Answered = 0, Failed = 1, Usage = 2, NoDaemon = 3 };

/// Ends the command with a message.
class CommandError : public std::runtime_error {
public:
  explicit CommandError(const std::string &message, ExitStatus status = ExitStatus::Failed)
      : std::runtime_error(message), status(status) {}

  ExitStatus status;
};

/// A note to print after an error, since `ulimit -v` can cause one anywhere. Empty if there is no such limit.
inline std::string addressLimitNote() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return "";
  return "looptune: note: `ulimit -v` limits the address space to " + std::to_string(limit.rlim_cur >> 20) +
         " MiB; tuning takes 1,500 MiB and the function's data\n";
}

} // namespace looptune
