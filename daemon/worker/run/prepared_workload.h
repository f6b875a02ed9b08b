#pragma once

#include "looptune/worker/worker.pb.h"

#include <optional>

namespace looptune {

/// A workload, made up or recorded, on which the default code is known to run.
class PreparedWorkload {
public:
  PreparedWorkload() = default;
  PreparedWorkload(const PreparedWorkload &) = delete;
  PreparedWorkload &operator=(const PreparedWorkload &) = delete;
  virtual ~PreparedWorkload() = default;

  /// All but the time of a call.
  [[nodiscard]] virtual wire::Prepared report() = 0;
  [[nodiscard]] virtual wire::Size findSize(unsigned loop) = 0;
  [[nodiscard]] virtual wire::Checks check(const wire::Check &request, const std::vector<void *> &codes) = 0;

  /// Of the default code, roughly.
  [[nodiscard]] virtual double secondsPerCall() const = 0;
  /// A generous limit for one call, traced or not.
  [[nodiscard]] virtual double callLimit() const = 0;
  /// Makes the inputs that a race needs, puts them in their first state, and returns how many data placements
  /// there are.
  virtual unsigned getReady(bool rotating) = 0;
  /// The seconds that `calls` calls take: on the input at one placement, or on all the inputs in turn.
  /// Must run under a guard.
  virtual double time(void *code, std::uint64_t calls, std::optional<unsigned> placement) = 0;
};

} // namespace looptune
