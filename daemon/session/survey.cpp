// Finds the values that a function's workloads give the invariants of its loops.
#include "daemon/session/context.h"
#include "proto/arguments.h"
#include "proto/failure.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

namespace looptune {
namespace {

/// A made-up value says nothing of the user's data, so only recorded values and those from --arg count.
bool isReal(const wire::GuardStudy::Invariant &invariant, const v1::Workload &workload) {
  const std::string name(absl::StripSuffix(invariant.name(), "[]"));
  return workload.has_recording() || std::ranges::any_of(workload.arguments(), [&](const v1::Argument &each) {
           return !each.has_range() && (namesPath(each.name(), name) || namesPath(name, each.name()));
         });
}

} // namespace

std::vector<wire::Observations> TuningContext::observe(const wire::Built &built) const {
  std::vector<wire::Observations> all;
  wire::Observe request;
  request.set_number(built.number());
  try {
    for (unsigned workload = 0; workload < workloads.size() && built.trial().outcome() == v1::Trial::MEASURED;
         ++workload) {
      request.set_workload(workload);
      all.push_back(runner.observe(request));
    }
  } catch (const Failure &failure) {
    if (failure.code() == v1::Error::INTERNAL)
      throw;
    all.clear();
  }
  return all;
}

void TuningContext::survey() {
  const auto invariantsOf = [&](unsigned loop) -> const auto & {
    return study.loops(static_cast<int>(loop)).guards().invariants();
  };
  if (std::ranges::none_of(function.selected(), [&](unsigned loop) {
        return std::ranges::any_of(invariantsOf(loop),
                                   [&](const auto &each) { return isReal(each, goals.workloads[0]); });
      }))
    return;
  const std::vector<wire::Observations> all =
      observe(build({jobOf({}, wire::Job::SURVEY)}, deadline.left() / 4).at(0));
  for (const unsigned loop : function.selected())
    for (std::size_t workload = 0; workload < all.size(); ++workload) {
      auto &seen = seenValues[loop].emplace_back();
      for (const wire::GuardStudy::Invariant &invariant : invariantsOf(loop)) {
        std::vector<std::int64_t> values;
        bool varies = !isReal(invariant, goals.workloads[workload]);
        for (const wire::Observations::Tally &tally : all[workload].tallies())
          if (tally.loop() == loop && tally.slot() == invariant.slot()) {
            values.push_back(tally.value());
            varies |= tally.varies();
          }
        if (varies || values.empty())
          continue;
        goals.log(Stage::Inputs, "loop ", loop, ": `", invariant.name(), "` is always ",
                  absl::StrJoin(values, " or "));
        seen[{static_cast<Invariant::Role>(invariant.role()), invariant.rank()}] = std::move(values);
      }
    }
}

} // namespace looptune
