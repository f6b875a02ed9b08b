// Parsers for the values of command-line options. A malformed value throws a CommandError with status Usage.
#pragma once

#include "looptune/v1/tuning.pb.h"
#include "support/process.h"

namespace looptune {

/// Parses `NAME=VALUE` options into one workload for each combination of the listed values.
std::vector<v1::Workload> parseWorkloads(const Words &options);

/// Parses a time above zero: `10s`, `500ms`, `2m`, or a bare number of seconds.
double parseSeconds(const std::string &option, const std::string &text);

/// Parses what parseSeconds does, and also zero and days such as `30d`. Returns seconds.
double parseAge(const std::string &option, const std::string &text);

/// Parses a count of bytes such as `512`, `2k` or `1M`.
std::uint64_t parseBytes(const std::string &option, const std::string &text);

/// Parses a percentage such as `3%`, or a fraction such as `0.03`.
double parseFraction(const std::string &option, const std::string &text);

} // namespace looptune
