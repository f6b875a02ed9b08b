// The daemon's log: one JSON object a line, with `time`, `level` and `event`.
#pragma once

#include <nlohmann/json.hpp>

namespace looptune {

/// `-` is standard error. A file is rotated.
void openLog(const std::string &file);

void logEvent(const char *event, const nlohmann::ordered_json &fields = {});
void logError(const char *event, const nlohmann::ordered_json &fields);

} // namespace looptune
