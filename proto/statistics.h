#pragma once

#include "looptune/v1/tuning.pb.h"

#include <vector>

namespace looptune {

/// For each round, the logarithm of the default's time over a variant's.
using LogRatios = std::vector<double>;

LogRatios logRatios(const google::protobuf::RepeatedField<double> &baseline,
                    const google::protobuf::RepeatedField<double> &variant);

/// As a speed-up. 1 if there are no rounds.
double medianSpeedup(LogRatios ratios);

/// The median with a sign-test interval, which assumes nothing of the noise's shape and shrugs off the rounds
/// that an interrupt hit. Its level is 95% for all `rivals` together. Too few rounds give [0, a million].
v1::Speedup estimateSpeedup(LogRatios ratios, unsigned rivals);

/// The fewest rounds that give an interval.
unsigned fewestRounds(unsigned rivals);

/// Round by round, the mean of series of one length.
LogRatios meanOf(const std::vector<LogRatios> &series);

} // namespace looptune
