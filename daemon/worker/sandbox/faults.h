#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace looptune {

/// How a client's code failed to return. This is a result to report, not an error in the bench.
struct Fault {
  enum class Kind : std::uint8_t { Signal, Timeout, Exit, Exception };
  Kind kind = Kind::Signal;
  /// The signal's number, or the exit status.
  int code = 0;
  char *address = nullptr;
};

/// Runs `body` for at most `seconds`. A fault skips its destructors, so it must not own resources.
std::optional<Fault> runCatchingFaults(double seconds, const std::function<void()> &body);

/// `supply` is called first on each access to unmapped memory, and returns whether it mapped the page.
void setPageSupplier(bool (*supply)(char *address));

/// Replaces `exit` and similar functions in a client's code.
[[noreturn]] void exitFromClientCode(int status);
/// Ends the client's code as if its time were up.
[[noreturn]] void timeOutClientCode();

} // namespace looptune
