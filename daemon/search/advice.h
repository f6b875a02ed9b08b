#pragma once

#include "daemon/search/experiment.h"

namespace looptune {

/// A measured gain, with one line that says what it needs.
v1::Advice adviceFrom(const Subject &subject, const Experiment::Result &result);

/// Why a hint that helps one workload is not given, with its figure on each.
std::string describeTradeOff(const Subject &subject, const Experiment::Result &result);

} // namespace looptune
