#include "daemon/search/advice.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {

v1::Advice adviceFrom(const Subject &subject, const Experiment::Result &result) {
  const Candidate &candidate = *result.candidate;
  const v1::Variant &variant = candidate.variant();
  const v1::LoopModel &model = subject.model(candidate.trial.loop());

  std::vector<std::string> needs;
  if (!variant.restricted().empty())
    needs.push_back("add restrict to " + absl::StrJoin(variant.restricted(), " and "));
  for (const std::string &option : variant.llvm_options())
    needs.push_back("compile with -mllvm " + option);
  if (anyOf(candidate.missing))
    needs.push_back(allowOption(candidate.missing));

  std::string text =
      absl::StrFormat("%s: %.2fx", absl::StrJoin(needs, " and "), result.measurement.speedup().estimate());

  v1::Variant hints;
  *hints.mutable_hints() = variant.hints();
  if (!hints.hints().empty())
    absl::StrAppend(&text, " with ", nameOf(hints));
  if (result.measurement.classes().reassoc())
    absl::StrAppendFormat(&text, ", reordering floating point (largest error %.1e)",
                          result.measurement.largest_error());
  else
    text += ", bit-identical";
  if (candidate.missing.ivdep()) {
    absl::StrAppend(&text, " if ",
                    model.ivdep_promise().empty() ? "iterations are independent" : model.ivdep_promise());
    if (!model.restrict_candidates().empty())
      absl::StrAppend(&text, " (restrict on ", absl::StrJoin(model.restrict_candidates(), " and "),
                      " can say that too)");
  }

  v1::Advice advice;
  *advice.mutable_variant() = variant;
  *advice.mutable_permissions() = candidate.missing;
  *advice.mutable_measurement() = result.measurement;
  advice.set_text(text);
  return advice;
}

std::string describeTradeOff(const Subject &subject, const Experiment::Result &result) {
  std::vector<std::string> figures;
  for (int workload = 0; workload < result.measurement.by_workload_size(); ++workload)
    figures.push_back(absl::StrFormat(
        "%.2fx at %.0f", result.measurement.by_workload(workload).estimate(),
        subject.workloads[workload].report().trip_counts(static_cast<int>(result.candidate->trial.loop()))));
  return absl::StrCat("no hint suits all the workloads: ", nameOf(result.candidate->variant()), " is ",
                      absl::StrJoin(figures, ", "), " iterations");
}

} // namespace looptune
