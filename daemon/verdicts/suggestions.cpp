#include "daemon/verdicts/tuning.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_join.h>

namespace looptune {
namespace {

/// What the user would have to do, as a set.
using Needs = std::set<std::string>;

std::vector<v1::Variant> variantsFor(const TuningContext &context, unsigned loop) {
  const v1::LoopModel &model = context.model(loop);
  const Space space = context.spaceOf(loop, Permissions{true, true});
  std::vector<v1::Variant> variants;
  const auto addForced = [&](v1::Variant variant, bool ivdep) {
    if (const std::vector<Settings> hints = space.quickEstimate(ivdep); !hints.empty()) {
      addHint(variant, loop, encode(toHint(hints.back())));
      variants.push_back(std::move(variant));
    }
  };
  addForced({}, false);
  if (!model.restrict_candidates().empty()) {
    *variants.emplace_back().mutable_restricted() = model.restrict_candidates();
    addForced(variants.back(), false);
  }
  if (!model.ivdep_promise().empty() && model.ivdep_refusal().empty())
    addForced({}, true);
  return variants;
}

Needs needsOf(const TuningContext &context, unsigned loop, const v1::Variant &variant,
              const wire::Built &built) {
  Needs needs;
  const v1::Classes missing = context.missingFor(variant, built);
  if (!variant.restricted().empty())
    needs.insert("declare `" + absl::StrJoin(variant.restricted(), "` and `") +
                 "` restrict, if nothing else reaches its elements");
  if (missing.reassoc())
    needs.insert("--allow reassoc");
  if (missing.ivdep())
    needs.insert("--allow ivdep, if " + context.model(loop).ivdep_promise());
  if (!variant.hints().empty())
    needs.insert("let `looptune tune` find a hint");
  return needs;
}

} // namespace

std::vector<std::string> suggestionsFor(const TuningContext &context, unsigned loop) {
  const v1::Effect &effect = context.byDefault(loop);
  if (!context.model(loop).innermost() || effect.width() > 1 || effect.fully_unrolled() ||
      !effect.replaced_by().empty())
    return {};
  std::vector<wire::Job> jobs;
  for (const v1::Variant &variant : variantsFor(context, loop))
    jobs.push_back(jobOf(variant, wire::Job::QUICK));
  if (jobs.empty())
    return {};
  const std::vector<wire::Built> builds = context.build(jobs, context.deadline.left());
  std::vector<Needs> enough;
  std::vector<std::string> suggestions;
  for (std::size_t index = 0; index < builds.size(); ++index) {
    const v1::Trial &trial = builds[index].trial();
    if (trial.outcome() != v1::Trial::MEASURED || trial.effects(static_cast<int>(loop)).width() <= 1)
      continue;
    const Needs needs = needsOf(context, loop, jobs[index].variant(), builds[index]);
    if (std::ranges::any_of(enough, [&](const Needs &less) { return std::ranges::includes(needs, less); }))
      continue;
    enough.push_back(needs);
    suggestions.push_back(absl::StrCat(absl::StrJoin(needs, "; "), " (tried: vectorised at width ",
                                       trial.effects(static_cast<int>(loop)).width(), ")"));
  }
  return suggestions;
}

} // namespace looptune
