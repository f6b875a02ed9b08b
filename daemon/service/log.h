// The daemon's log: one JSON object a line, with `time`, `level` and `event`.
#pragma once

#include <nlohmann/json.hpp>

namespace looptune {

/// Logs to the file, which is rotated, or to standard error if it is `-`.
void openLog(const std::string &file);

void logEvent(const char *event, const nlohmann::ordered_json &fields = {});
void logError(const char *event, const nlohmann::ordered_json &fields);

} // namespace looptune
