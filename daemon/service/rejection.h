// The ways in which a request ends with no answer, other than a Failure.
#pragma once

#include "support/timing_gate.h"

#include <absl/status/status.h>

#include <stdexcept>

namespace looptune {

class Rejection : public std::runtime_error {
public:
  Rejection(absl::StatusCode code, const std::string &message, double retrySeconds = 0)
      : std::runtime_error(message), code(code), retrySeconds(retrySeconds) {}

  absl::StatusCode code;
  /// The seconds after which it may be worth asking again; 0 if that is not known.
  double retrySeconds;
};

} // namespace looptune
