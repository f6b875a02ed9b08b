// The ways in which a request ends with no answer, other than a Failure.
#pragma once

#include <absl/status/status.h>

#include <stdexcept>

namespace looptune {

/// Thrown through the search when its job is cancelled.
struct Cancelled : std::exception {};

class Refusal : public std::runtime_error {
public:
  Refusal(absl::StatusCode code, const std::string &message, double retrySeconds = 0)
      : std::runtime_error(message), code(code), retrySeconds(retrySeconds) {}

  absl::StatusCode code;
  /// When it may be worth asking again; 0 if that is not known.
  double retrySeconds;
};

} // namespace looptune
