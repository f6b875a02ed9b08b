// Where a race's times come from. The worker, a rebuilt program and Julia each have a Sampler.
#pragma once

#include "support/race/statistics.h"

#include <cstdint>

namespace looptune {

/// Some rounds, each of which times the default and these entrants in a new order.
struct Heat {
  enum class Purpose : std::uint8_t {
    Screening,
    /// It also times the control, a second copy of the default.
    Deciding,
    /// It also times the probe of smt_contention.h.
    Probing,
    /// Each call finds none of its data in the caches.
    Cold
  };

  Purpose purpose = Purpose::Screening;
  std::vector<std::size_t> entrants;
  unsigned rounds = 0;
  /// Each call gets another input.
  bool rotating = false;
};

class Sampler {
public:
  struct Traits {
    /// More rounds than these make a figure hardly more precise.
    unsigned screeningRounds = 0;
    unsigned decidingRounds = 0;
    /// Fewer rounds say nothing at all.
    unsigned fewestRounds = 1;
    bool rotates = false;
    bool probes = false;
    /// An interval gets the rounds that it needs even if there is no time for them.
    bool mayOverrun = false;
  };

  Sampler() = default;
  Sampler(const Sampler &) = delete;
  Sampler &operator=(const Sampler &) = delete;
  virtual ~Sampler() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  /// About how long one round of the heat takes, on all the workloads.
  [[nodiscard]] virtual double secondsPerRound(const Heat &heat) const = 0;
  /// In the order of the heat's entrants. One that failed, or could not be timed, has no workloads.
  virtual std::vector<Timings> sample(const Heat &heat) = 0;
};

} // namespace looptune
