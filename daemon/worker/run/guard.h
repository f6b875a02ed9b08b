#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace looptune {

/// How a client's code failed to return. It is an outcome, never an error of the bench.
struct Fault {
  enum class Kind : std::uint8_t { Signal, Timeout, Exit, Exception };
  Kind kind = Kind::Signal;
  /// The signal's number, or the exit status.
  int code = 0;
  char *address = nullptr;
};

/// Runs `body` for `seconds` at most. On a fault its frames are left without unwinding, so it must own
/// nothing.
std::optional<Fault> runGuarded(double seconds, const std::function<void()> &body);

/// `supply` gets the first look at each access to unmapped memory, and returns whether it mapped it.
void setPageSupplier(bool (*supply)(char *address));

/// What `exit` and its kin mean to a client's code.
[[noreturn]] void exitFromGuarded(int status);

} // namespace looptune
