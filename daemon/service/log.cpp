#include "daemon/service/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace looptune {
namespace {

void write(spdlog::level::level_enum level, const char *event, const nlohmann::ordered_json &fields) {
  constexpr std::size_t longestField = 1000;
  nlohmann::ordered_json line{{"event", event}};
  for (const auto &[name, value] : fields.items())
    line[name] =
        value.is_string() ? nlohmann::ordered_json(value.get<std::string>().substr(0, longestField)) : value;
  // spdlog's pattern already supplies the opening brace.
  spdlog::log(level, "{}", line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).substr(1));
}

} // namespace

void openLog(const std::string &file) {
  constexpr std::size_t bytes = std::size_t{4} << 20;
  spdlog::set_default_logger(file == "-" ? spdlog::stderr_logger_mt("looptuned")
                                         : spdlog::rotating_logger_mt("looptuned", file, bytes, 1));
  spdlog::set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)", spdlog::pattern_time_type::utc);
  spdlog::flush_on(spdlog::level::info);
}

void logEvent(const char *event, const nlohmann::ordered_json &fields) {
  write(spdlog::level::info, event, fields);
}

void logError(const char *event, const nlohmann::ordered_json &fields) {
  write(spdlog::level::err, event, fields);
}

} // namespace looptune
