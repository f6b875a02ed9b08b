// The values of command-line options. Anything malformed throws a CommandError of usage.
#pragma once

#include "client/cli/process.h"
#include "looptune/v1/tuning.pb.h"

namespace looptune {

/// From `NAME=VALUE` options: one workload for each combination of listed values.
std::vector<v1::Workload> parseWorkloads(const Words &options);

/// `10s`, `500ms`, `2m`, or bare seconds.
double parseSeconds(const std::string &option, const std::string &text);

/// As that, or zero, or days as in `30d`.
double parseAge(const std::string &option, const std::string &text);

/// `3%` or `0.03`.
double parseFraction(const std::string &option, const std::string &text);

} // namespace looptune
