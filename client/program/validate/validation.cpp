#include "client/program/validate/validation.h"

#include "client/display/status.h"
#include "client/program/validate/vetting.h"
#include "proto/verdicts.h"

#include <absl/strings/str_join.h>

namespace looptune {

void reportWhole(const Racer::Result &result, v1::ProgramReport &report) {
  const auto &[evidence, whole] = result;
  for (std::size_t workload = 0; workload < whole.byWorkload.size(); ++workload) {
    v1::ProgramWorkload &out = *report.mutable_workloads(static_cast<int>(workload));
    *out.mutable_speedup() = encode(whole.byWorkload[workload]);
    out.set_pairs(evidence.repeated[workload].variant.size());
  }
  *report.mutable_speedup() = encode(whole.speedup);
}

std::string describeOutputs(VariantBuilds &variants, const Choice &choice) {
  const Words compared = variants.runner.outputNames(true);
  const Words varying = variants.runner.outputNames(false);
  const bool mayDiffer =
      std::ranges::any_of(choice, [](const auto &each) { return reorders(each.second); }) ||
      std::ranges::any_of(variants.carried, &LockEntry::reassoc);
  const std::string difference = mayDiffer ? variants.runner.differenceIn(variants.buildOf(choice)) : "";
  std::string text = compared.empty() ? "none but the exit status could be compared"
                                      : "identical: " + absl::StrJoin(compared, ", ");
  if (!difference.empty())
    text = "with floating point reordered, as allowed, " + difference;
  if (!varying.empty())
    absl::StrAppend(&text, "; different from run to run anyway: ", absl::StrJoin(varying, ", "));
  return text;
}

void noteThinOutputs(const ProgramRunner &runner, v1::ProgramReport &report) {
  constexpr std::uintmax_t fewBytes = 4096;
  if (const std::uintmax_t bytes = runner.outputBytes();
      !report.outputs().empty() && !runner.outputNames(true).empty() && bytes < fewBytes)
    report.add_notes(absl::StrCat("the outputs that were compared are only ", bytes,
                                  bytes == 1 ? " byte" : " bytes",
                                  ", which may not show a change in the last digits of a result"));
}

void validateInPlace(VariantBuilds &variants, double minGain, const Deadline &deadline,
                     std::function<void(const Choice &)> addWideMoves, Candidates &candidates,
                     v1::ProgramReport &report) {
  ProgressBar bar;
  const ChoosingRules rules{
      .minGain = minGain,
      .carriesEntries = !variants.carried.empty(),
      .vetted = [&](Choice choice) { return vetted(std::move(choice), variants, candidates, report); },
      .addWideMoves = std::move(addWideMoves),
      .tell = [&](const char *phase, double fraction) { bar.show("the program", phase, fraction); }};
  const auto [choice, whole] = chooseInPlace(variants, rules, deadline, candidates);
  for (int index = 0; index < static_cast<int>(variants.runner.workloads()); ++index)
    report.mutable_workloads(index)->set_seconds(variants.runner.secondsOf(index));
  if (choice.empty())
    return;
  for (const auto &[group, option] : choice)
    candidates.groups[group].winner = option;
  reportWhole(whole, report);
  report.set_outputs(describeOutputs(variants, choice));
}

} // namespace looptune
