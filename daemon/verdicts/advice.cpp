#include "daemon/verdicts/tuning.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {

v1::Advice adviceFrom(const TuningContext &context, const Experiment::Result &result) {
  const Candidate &candidate = *result.candidate;
  const v1::Measurement measurement = result.measurement();
  const v1::Variant &variant = candidate.variant();
  const v1::LoopModel &model = context.model(candidate.trial.loop());

  std::vector<std::string> needs;
  if (!variant.restricted().empty())
    needs.push_back("add restrict to " + absl::StrJoin(variant.restricted(), " and "));
  for (const std::string &option : variant.llvm_options())
    needs.push_back("compile with -mllvm " + option);
  if (anyOf(candidate.missing))
    needs.push_back(allowOption(candidate.missing));

  const std::string action = absl::StrJoin(needs, " and ");
  std::string proviso =
      measurement.classes().reassoc()
          ? absl::StrFormat("reordering floating point (largest error %.1e)", measurement.largest_error())
          : "bit-identical";
  if (candidate.missing.ivdep()) {
    absl::StrAppend(&proviso, " if ", promiseOf(model));
    if (!model.restrict_candidates().empty())
      absl::StrAppend(&proviso, " (restrict on ", absl::StrJoin(model.restrict_candidates(), " and "),
                      " can say that too)");
  }
  v1::Variant hints;
  *hints.mutable_hints() = variant.hints();

  v1::Advice advice;
  *advice.mutable_variant() = variant;
  *advice.mutable_permissions() = candidate.missing;
  *advice.mutable_measurement() = measurement;
  advice.set_action(action);
  advice.set_proviso(proviso);
  advice.set_text(absl::StrFormat("%s: %.2fx%s, %s", action, measurement.speedup().estimate(),
                                  hints.hints().empty() ? "" : " with " + nameOf(hints), proviso));
  return advice;
}

} // namespace looptune
