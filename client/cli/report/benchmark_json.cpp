#include "client/cli/report/reports.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <nlohmann/json.hpp>

namespace looptune {

std::string benchmarkJson(const v1::Answer &answer) {
  using Json = nlohmann::ordered_json;
  Json runs = Json::array();
  int family = 0;
  for (const v1::FunctionReport &function : answer.functions()) {
    // compare.py picks runs by regular expression, so the names are plain and the hint is the label.
    std::map<std::string, std::string> roles{{"default", "default"}, {"control", "control"}};
    int finalists = 0;
    for (const v1::Series &series : function.samples()) {
      if (!roles.contains(series.name()))
        roles[series.name()] = series.winner() ? "winner" : absl::StrCat("finalist", ++finalists);
      const std::string name =
          absl::StrCat(function.linkage_name(), "/", roles[series.name()], "/workload:", series.workload(),
                       series.rotating() ? "/rotating" : "/repeated");
      for (int round = 0; round < series.nanoseconds_per_call_size(); ++round)
        runs.push_back({{"name", name},
                        {"family_index", family},
                        {"per_family_instance_index", 0},
                        {"run_name", name},
                        {"run_type", "iteration"},
                        {"repetitions", series.nanoseconds_per_call_size()},
                        {"repetition_index", round},
                        {"threads", 1},
                        {"iterations", series.calls_per_sample()},
                        {"real_time", series.nanoseconds_per_call(round)},
                        {"cpu_time", series.nanoseconds_per_call(round)},
                        {"time_unit", "ns"},
                        {"label", series.name()}});
      ++family;
    }
  }
  const Json context{{"date", absl::FormatTime("%FT%T%Ez", absl::Now(), absl::LocalTimeZone())},
                     {"executable", "looptune " LOOPTUNE_VERSION},
                     {"cpu_model", answer.machine().cpu_model()},
                     {"llvm_version", answer.machine().llvm_version()}};
  return Json{{"context", context}, {"benchmarks", runs}}.dump(2) + "\n";
}

} // namespace looptune
