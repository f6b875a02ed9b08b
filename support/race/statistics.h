#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace looptune {

/// The default's time over a variant's, with the ends of its interval.
struct Speedup {
  double estimate = 1;
  double low = 0;
  double high = 1e6;
};

/// For each round, the logarithm of the default's time over a variant's.
using LogRatios = std::vector<double>;

template <typename Times>
LogRatios logRatios(const Times &baseline, const Times &variant) {
  LogRatios ratios(std::min(baseline.size(), variant.size()));
  for (int round = 0; round < std::ssize(ratios); ++round)
    ratios[round] = std::log(baseline[round] / variant[round]);
  return ratios;
}

/// Rounds on one workload, each of which timed the default, the variant and the control.
struct PairedRounds {
  LogRatios variant;
  /// The control is a second copy of the default, so any speed-up that it shows is noise.
  LogRatios control;
  /// A block is a run of consecutive rounds on one core. With 0 the rounds form no blocks.
  unsigned roundsPerBlock = 0;
  unsigned cores = 1;
  /// Round r had its data at placement r modulo this.
  unsigned placements = 1;
  /// The workload's weight in the mean over workloads.
  double weight = 1;
  /// Of probed rounds: the mean time of the probes in each, and the shortest time of any probe so far.
  std::vector<double> probeSeconds;
  double quickestProbe = 1;
};
/// By workload.
using Timings = std::vector<PairedRounds>;

/// Returns 1 if there are no rounds.
double medianSpeedup(LogRatios ratios);

/// The chance that one end of one interval may be wrong, by Bonferroni's correction.
double tailOf(unsigned comparisons);

/// The median with a sign-test interval, which assumes nothing of the noise's shape and ignores the few
/// rounds that an interrupt hit. Its level is 95% for all `comparisons` together.
Speedup estimateSpeedup(LogRatios ratios, unsigned comparisons);

/// With fewer rounds than this, the interval is unbounded.
unsigned fewestRounds(unsigned comparisons);

} // namespace looptune
