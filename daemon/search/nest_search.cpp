#include "daemon/search/nest_search.h"

#include "daemon/search/parameters.h"
#include "daemon/search/variants.h"
#include "proto/hint_codec.h"

namespace looptune {
namespace {

class NestSearch {
public:
  NestSearch(const TuningContext &context, Trials &trials, unsigned root, double seconds)
      : context_(context), trials_(trials), root_(root), deadline_(seconds) {}

  const Candidate *run(v1::Variant base) {
    base = with(base, root_, toHint(openingGuards()));
    wire::Job job = jobOf(base, wire::Job::QUICK);
    job.set_with_copies(true);
    copies_ = context_.build({job}, deadline_.left()).at(0);
    if (copies_.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
      trials_.noteCutShort();
    if (copies_.trial().outcome() != v1::Trial::MEASURED)
      return nullptr;
    for (const unsigned loop : nestOf(context_, root_))
      if (copies_.copies().contains(loop) && std::ranges::count(context_.function.selected(), loop) > 0)
        loops_.push_back(loop);
    const Candidate *best = nullptr;
    for (int step = 0; step < searchParameters.mostNestSteps; ++step) {
      const double before = best ? best->score() : 0;
      for (const Candidate *each :
           trials_.evaluate(around(best ? best->variant() : base), root_, deadline_.left()))
        if (!each->isAdvice() && each->score() > (best ? best->score() : 0))
          best = each;
      if (!best || best->score() < std::max(before * searchParameters.leastRise, searchParameters.runnerUp))
        break;
    }
    return best;
  }

private:
  /// All that the loop offers, except for values, which would tie the copy to one size.
  [[nodiscard]] Settings openingGuards() const {
    const SettingsList offered = context_.spaceOf(root_).guards();
    Settings guards = offered.empty() ? Settings() : offered.front();
    guards.values.clear();
    // A test that always passes still makes the copy.
    guards.minTrips = guards == Settings{} ? 1 : 0;
    return guards;
  }

  [[nodiscard]] Settings hintOn(const v1::Variant &variant, unsigned loop) const {
    return withoutGuards(settingsOn(variant, loop, Dialect::Clang).value_or(Settings()));
  }

  /// Nothing may be jammed or vectorised inside a vectorised loop.
  [[nodiscard]] bool isPossible(const v1::Variant &variant) const {
    return std::ranges::none_of(loops_, [&](unsigned outer) {
      return hintOn(variant, outer).outerWidth > 0 &&
             std::ranges::any_of(nestOf(context_, outer), [&](unsigned inner) {
               return inner != outer && hasNestKinds(hintOn(variant, inner));
             });
    });
  }

  [[nodiscard]] std::vector<v1::Variant> around(const v1::Variant &variant) const {
    const bool started =
        std::ranges::any_of(loops_, [&](unsigned loop) { return hasNestKinds(hintOn(variant, loop)); });
    std::vector<v1::Variant> variants;
    for (const unsigned loop : loops_) {
      const Space space = context_.spaceOf(loop, std::nullopt, &copies_);
      const Settings hint = hintOn(variant, loop);
      SettingsList hints = space.nests(hint);
      // LLVM may unroll an inner loop whose body fills the registers already.
      if (started && space.loop.innermost && hint == Settings{})
        hints.push_back({.unroll = Settings::Unroll::Off});
      for (const Settings &each : hints) {
        variants.push_back(withInCopy(context_, variant, loop, each));
        // A few iterations never pay for the tests, and to learn that would take a second experiment.
        if (each.outerWidth > 0 && space.loop.trips >= 2 * searchParameters.leastNestTrips)
          variants.back() =
              withLimits(context_, variants.back(), loop, {.least = searchParameters.leastNestTrips});
        // A jam multiplies the registers that the vectors need, so it is also tried with narrower ones.
        for (const unsigned other : loops_)
          if (const unsigned width = hintOn(variant, other).outerWidth;
              each.outerJam > 2 && hint.outerJam == 0 && width > 4)
            variants.push_back(withInCopy(context_, variants.back(), other, {.outerWidth = width / 2}));
      }
    }
    std::erase_if(variants, [&](const v1::Variant &each) { return !isPossible(each); });
    return variants;
  }

  const TuningContext &context_;
  Trials &trials_;
  unsigned root_;
  Deadline deadline_;
  wire::Built copies_;
  std::vector<unsigned> loops_;
};

/// The outermost of the loops that can have a nest hint.
std::vector<unsigned> nestRoots(const TuningContext &context, std::vector<unsigned> loops) {
  std::erase_if(loops, [&](unsigned loop) {
    const v1::LoopModel &model = context.model(loop);
    if (!model.nest_obstacle().empty())
      context.goals.log(Stage::Search, "loop ", loop, ": its iterations cannot be lanes, since ",
                        model.nest_obstacle());
    return !model.may_be_lanes() && !model.may_be_jammed();
  });
  std::vector<unsigned> roots;
  std::ranges::copy_if(loops, std::back_inserter(roots), [&](unsigned loop) {
    return std::ranges::none_of(
        loops, [&](unsigned outer) { return outer != loop && nestOf(context, outer).contains(loop); });
  });
  return roots;
}

} // namespace

NestWins searchNests(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                     double seconds) {
  const Deadline deadline(seconds);
  const std::vector<unsigned> roots = nestRoots(context, loops);
  NestWins wins;
  for (std::size_t left = roots.size(); const unsigned root : roots) {
    const double share = std::min(searchParameters.timeOverShare / static_cast<double>(left-- + 1), 1.0);
    const Candidate *found = NestSearch(context, trials, root, deadline.left() * share).run(wins.variant);
    if (!found || found->score() < wins.gain * (1 + context.goals.minGain))
      continue;
    if (found->score() > wins.gain * searchParameters.clearNestGain &&
        context.secondsPerRound(false) > searchParameters.slowRoundSeconds)
      wins.settled.merge(nestOf(context, root));
    wins.variant = found->variant();
    wins.gain = found->score();
    wins.roots.push_back(root);
  }
  return wins;
}

void graftNests(const TuningContext &context, Trials &trials, const NestWins &nests, const Candidate &best,
                double seconds) {
  const Deadline deadline(seconds);
  const Candidate *stock = &best;
  for (const unsigned root : nests.roots) {
    v1::Variant variant = stock->variant();
    // A guard around the nest would have to enclose its hints, so it goes too.
    for (const unsigned loop : nestOf(context, guardAround(context, variant, root).value_or(root)))
      variant = with(variant, loop, std::nullopt);
    for (const v1::LoopHint &each : nests.variant.hints())
      if (nestOf(context, root).contains(each.loop()))
        variant = with(variant, each.loop(), decode(each.hint()));
    for (const Candidate *grafted : trials.evaluate({variant}, root, deadline.left()))
      stock = grafted->score() > stock->score() ? grafted : stock;
  }
}

} // namespace looptune
