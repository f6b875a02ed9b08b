#include "daemon/verdicts/tuning.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_join.h>

namespace looptune {
namespace {

/// What the user would have to do, as a set.
using Needs = std::set<std::string>;

/// One way to help a loop. All the loops that share one are tried in one compile, since each compile takes
/// the whole function.
struct Help {
  enum class Kind : std::uint8_t { Force, Restrict, RestrictAndForce, Ivdep };

  Kind kind = Kind::Force;
  std::vector<std::string> restricted;

  auto operator<=>(const Help &) const = default;
};

struct Attempt {
  v1::Variant variant;
  std::vector<unsigned> loops;
};

void addAttempts(const TuningContext &context, unsigned loop, std::map<Help, Attempt> &attempts) {
  const v1::LoopModel &model = context.model(loop);
  const Space space = context.spaceOf(loop, Permissions{true, true});
  const auto add = [&](const Help &help) {
    const std::vector<Settings> hints = space.quickEstimate(help.kind == Help::Kind::Ivdep);
    if (help.kind != Help::Kind::Restrict && hints.empty())
      return;
    Attempt &attempt = attempts[help];
    attempt.loops.push_back(loop);
    attempt.variant.mutable_restricted()->Assign(help.restricted.begin(), help.restricted.end());
    if (help.kind != Help::Kind::Restrict)
      addHint(attempt.variant, loop, encode(toHint(hints.back())));
  };
  add({Help::Kind::Force});
  if (const auto &names = model.restrict_candidates(); !names.empty())
    for (const Help::Kind kind : {Help::Kind::Restrict, Help::Kind::RestrictAndForce})
      add({kind, {names.begin(), names.end()}});
  if (!model.ivdep_promise().empty() && model.ivdep_refusal().empty())
    add({Help::Kind::Ivdep});
}

Needs needsOf(const TuningContext &context, unsigned loop, const Help &help, const wire::Built &built) {
  Needs needs;
  if (!help.restricted.empty())
    needs.insert("declare `" + absl::StrJoin(help.restricted, "` and `") +
                 "` restrict, if nothing else reaches its elements");
  if (std::ranges::count(built.reordered_loops(), loop) > 0 && !context.mayReorder(loop))
    needs.insert("--allow reassoc");
  if (help.kind == Help::Kind::Ivdep && !context.written(loop).ivdep)
    needs.insert("--allow ivdep, if " + context.model(loop).ivdep_promise());
  if (help.kind != Help::Kind::Restrict)
    needs.insert("let `looptune tune` find a hint");
  return needs;
}

} // namespace

std::multimap<unsigned, std::string> suggestionsFor(const TuningContext &context) {
  std::map<Help, Attempt> attempts;
  for (const unsigned loop : context.function.selected())
    if (const v1::Effect &effect = context.byDefault(loop); context.model(loop).innermost() &&
                                                            effect.width() <= 1 && !effect.fully_unrolled() &&
                                                            effect.replaced_by().empty())
      addAttempts(context, loop, attempts);
  std::vector<wire::Job> jobs;
  for (const auto &[help, attempt] : attempts)
    jobs.push_back(jobOf(attempt.variant, wire::Job::QUICK));
  if (jobs.empty())
    return {};
  const std::vector<wire::Built> builds = context.build(jobs, context.deadline.left());
  std::map<unsigned, std::vector<Needs>> enough;
  std::multimap<unsigned, std::string> suggestions;
  for (auto built = builds.begin(); const auto &[help, attempt] : attempts) {
    const v1::Trial &trial = built->trial();
    // One loop's hint may fail, and leave the others' as they are.
    for (const unsigned loop : attempt.loops) {
      if (std::cmp_less_equal(trial.effects_size(), loop) || trial.refusals().contains(loop) ||
          trial.effects(static_cast<int>(loop)).width() <= 1)
        continue;
      const Needs needs = needsOf(context, loop, help, *built);
      if (std::ranges::any_of(enough[loop],
                              [&](const Needs &less) { return std::ranges::includes(needs, less); }))
        continue;
      enough[loop].push_back(needs);
      suggestions.emplace(loop, absl::StrCat(absl::StrJoin(needs, "; "), " (tried: vectorised at width ",
                                             trial.effects(static_cast<int>(loop)).width(), ")"));
    }
    ++built;
  }
  return suggestions;
}

} // namespace looptune
