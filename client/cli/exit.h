#pragma once

#include <cstdint>
#include <stdexcept>

namespace looptune {

enum class ExitStatus : std::uint8_t { Answered = 0, Failed = 1, Usage = 2, NoDaemon = 3 };

/// Ends the command with a message.
class CommandError : public std::runtime_error {
public:
  explicit CommandError(const std::string &message, ExitStatus status = ExitStatus::Failed)
      : std::runtime_error(message), status(status) {}

  ExitStatus status;
};

} // namespace looptune
