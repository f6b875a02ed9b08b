#include "daemon/service/answer.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace looptune {
namespace {

void locate(const wire::Function &function, v1::BranchCoverage &coverage) {
  for (v1::BranchCoverage::Condition &each : *coverage.mutable_missed())
    if (each.id() < static_cast<unsigned>(function.conditions_size()))
      *each.mutable_place() = function.conditions(static_cast<int>(each.id()));
}

void forgetPlacesOfReasons(v1::LoopReport &report) {
  if (report.loop().has_model())
    std::ranges::for_each(*report.mutable_loop()->mutable_model()->mutable_reasons(),
                          &v1::Reason::clear_place);
  if (report.has_verdict())
    std::ranges::for_each(*report.mutable_verdict()->mutable_reasons(), &v1::Reason::clear_place);
}

/// Names and places always come from the present request, never from the store.
void locate(const wire::Function &function, v1::FunctionReport &report) {
  report.set_name(function.name());
  report.set_linkage_name(function.linkage_name());
  *report.mutable_place() = function.place();
  for (v1::LoopReport &each : *report.mutable_loops()) {
    if (report.layout() != function.layout())
      forgetPlacesOfReasons(each);
    const v1::Loop &present = function.loops(static_cast<int>(each.loop().id()));
    *each.mutable_loop()->mutable_place() = present.place();
    each.mutable_loop()->set_function(present.function());
    each.mutable_loop()->set_name(present.name());
    each.mutable_loop()->set_mark(present.mark());
    if (present.has_called_at())
      *each.mutable_loop()->mutable_called_at() = present.called_at();
    each.mutable_loop()->set_library_function(present.library_function());
    if (each.verdict().has_branch_coverage())
      locate(function, *each.mutable_verdict()->mutable_branch_coverage());
    if (each.for_lock().has_branch_coverage())
      locate(function, *each.mutable_for_lock()->mutable_branch_coverage());
  }
}

/// Library loops that a function happens to reach are left out where there is nothing to say of them.
void dropNoise(const wire::Function &function, v1::FunctionReport &report) {
  auto &loops = *report.mutable_loops();
  const auto isNoise = [&](const v1::LoopReport &each) {
    const bool idle = !report.workloads().empty() &&
                      report.workloads(0).trip_counts(static_cast<int>(each.loop().id())) <= 1;
    return each.loop().mark() == 0 && each.loop().place().file() != function.place().file() &&
           each.loop().function() != function.name() &&
           ((idle && each.verdict().kind() == v1::Verdict::NOT_TUNABLE) ||
            !each.loop().by_default().replaced_by().empty());
  };
  if (function.incidental() || !std::ranges::all_of(loops, isNoise))
    loops.erase(std::remove_if(loops.begin(), loops.end(), isNoise), loops.end());
}

void noteCallFacts(const wire::CallFacts &facts, v1::FunctionReport &report) {
  std::vector<std::string> assumed;
  for (const wire::CallFacts::Constant &each : facts.constants())
    if (const std::string argument = each.name() + "=" + each.value(); each.overridden())
      report.add_notes(
          "your build compiles it for " + argument +
          ", which every call passes; the code timed takes any value, so its gains may not show");
    else
      assumed.push_back(argument);
  if (!facts.apart().empty())
    assumed.emplace_back("separate arrays");
  if (!assumed.empty())
    report.add_notes("as in your build, it is compiled for what every call passes: " +
                     absl::StrJoin(assumed, ", "));
}

} // namespace

v1::Answer beginAnswer(const wire::Description &description, const v1::Machine &machine) {
  v1::Answer answer;
  *answer.mutable_machine() = machine;
  *answer.mutable_notes() = description.notes();
  return answer;
}

void addReport(v1::Answer &answer, const wire::Function &function, v1::FunctionReport report) {
  locate(function, report);
  dropNoise(function, report);
  noteCallFacts(function.call_facts(), report);
  std::ranges::sort(*report.mutable_loops(), {}, [&](const v1::LoopReport &each) {
    const v1::Place &place = each.loop().place();
    return std::tuple(place.file() != function.place().file(), place.file(), place.line(), place.column(),
                      each.loop().id());
  });
  if (function.incidental() && report.has_error() && report.error().code() != v1::Error::NOT_STORED)
    answer.add_notes(function.name() +
                     " has no loop of its own, and was passed over: " + report.error().message());
  else if (report.has_error() || !report.loops().empty())
    *answer.add_functions() = std::move(report);
}

} // namespace looptune
