#include "daemon/search/nest_search.h"

#include "daemon/search/parameters.h"
#include "daemon/search/search.h"
#include "daemon/search/similar_nests.h"
#include "daemon/search/variants.h"
#include "proto/hint_codec.h"

#include <numeric>

namespace looptune {
namespace {

/// All that the loop offers, except for values, which tie the copy to one size and so come last.
Settings openingGuards(const TuningContext &context, unsigned loop) {
  const SettingsList offered = context.spaceOf(loop).guards();
  Settings guards = offered.empty() ? Settings() : offered.front();
  guards.values.clear();
  // A test that always passes still makes the copy.
  guards.minTrips = guards == Settings{} ? 1 : 0;
  return guards;
}

class NestSearch {
public:
  NestSearch(const TuningContext &context, Trials &trials, unsigned root, double seconds)
      : context_(context), trials_(trials), root_(root), deadline_(seconds) {}

  const Candidate *run(const v1::Variant &base, double gainSoFar, const std::vector<unsigned> &earlierRoots) {
    const Candidate *best = forAnyValues(base, gainSoFar, earlierRoots);
    return best ? withValues(*best) : nullptr;
  }

private:
  /// Where inner loops are as short as a filter's taps, a copy for the counts that were seen unrolls them.
  const Candidate *withValues(const Candidate &general) {
    std::vector<v1::Variant> variants;
    Settings hint = settingsOn(general.variant(), root_, Dialect::Clang).value_or(Settings());
    for (const Settings &offer : context_.spaceOf(root_).guards())
      if (hint.values = offer.values; !hint.values.empty())
        variants.push_back(with(general.variant(), root_, toHint(hint)));
    const Candidate *best = bestOf(variants, nullptr);
    return best && best->score() > general.score() * searchParameters.clearGain ? climb(best, 0) : &general;
  }

  const Candidate *forAnyValues(v1::Variant base, double gainSoFar,
                                const std::vector<unsigned> &earlierRoots) {
    base = with(base, root_, toHint(openingGuards(context_, root_)));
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
    const double toBeat = gainSoFar * searchParameters.clearGain;
    std::vector<v1::Variant> seeds = similarWinners(context_, base, root_);
    for (const unsigned other : earlierRoots)
      if (std::optional<v1::Variant> twin = likeSibling(context_, base, root_, other))
        seeds.push_back(std::move(*twin));
    const Candidate *best = bestOf(seeds, nullptr);
    const bool isSeeded = best && best->score() >= toBeat;
    const Candidate *start = isSeeded ? best : bestOf(around(base), best);
    best = climb(start, gainSoFar * searchParameters.runnerUp);
    // Lanes gain the most from the jams and tiles that come later, so they get a climb even from behind.
    if (!best || has(start->variant(), &Settings::outerWidth) || (isSeeded && !context_.hasLongCalls()))
      return best;
    std::vector<v1::Variant> withLanes = around(base);
    std::erase_if(withLanes, [&](const v1::Variant &each) { return !has(each, &Settings::outerWidth); });
    // Lanes that walk down columns may gain only once those are cut to fit the cache.
    for (const v1::Variant &each : std::vector(withLanes))
      if (std::optional<v1::Variant> tiled = withTiles(each); tiled && has(each, &Settings::interchange))
        withLanes.push_back(std::move(*tiled));
    const Candidate *other = climb(bestOf(withLanes, nullptr),
                                   std::max(gainSoFar, best->score() * searchParameters.lanesRunnerUp));
    return other && other->score() > best->score() ? other : best;
  }

  /// A start with less than `least` is returned as it is.
  const Candidate *climb(const Candidate *best, double least) {
    for (int step = 1; best && best->score() >= least && step < searchParameters.mostNestSteps; ++step) {
      const double before = best->score();
      best = bestOf(around(best->variant()), best);
      if (best->score() < before * searchParameters.leastRise)
        break;
    }
    return best;
  }

  /// Whether any loop of the nest has this kind of hint.
  [[nodiscard]] bool has(const v1::Variant &variant, auto member) const {
    return std::ranges::any_of(
        loops_, [&](unsigned loop) { return static_cast<bool>(hintOn(variant, loop).*member); });
  }

  /// The variant with the whole nest tiled, if it can be and is not yet.
  [[nodiscard]] std::optional<v1::Variant> withTiles(const v1::Variant &variant) const {
    Settings hint = hintOn(variant, root_);
    if (hint.tile > 0)
      return std::nullopt;
    for (const Settings &each : spaceIn(variant, root_).nests(hint))
      if (each.tile > 0)
        return withInCopy(context_, variant, root_, each);
    return std::nullopt;
  }

  const Candidate *bestOf(const std::vector<v1::Variant> &variants, const Candidate *best) {
    for (const Candidate *each : trials_.evaluate(variants, root_, deadline_.left()))
      if (!each->isAdvice() && each->score() > (best ? best->score() : 0))
        best = each;
    return best;
  }

  [[nodiscard]] Settings hintOn(const v1::Variant &variant, unsigned loop) const {
    return withoutGuards(settingsOn(variant, loop, Dialect::Clang).value_or(Settings()));
  }

  /// A guess at the loop that an interchange moves outside this one. A wrong guess only wastes a trial.
  [[nodiscard]] std::optional<unsigned> partnerOf(unsigned outer) const {
    const auto &children = context_.study.loops(static_cast<int>(outer)).children();
    const auto found = std::ranges::max_element(
        children, {}, [&](unsigned each) { return std::pair(nestOf(context_, each).size(), each); });
    return found == children.end() ? std::nullopt : std::optional(*found);
  }

  /// The loop's space where it is in the variant.
  [[nodiscard]] Space spaceIn(const v1::Variant &variant, unsigned loop) const {
    Space space = context_.spaceOf(loop, std::nullopt, &copies_);
    if (std::ranges::any_of(loops_, [&](unsigned outer) {
          return hintOn(variant, outer).interchange && partnerOf(outer) == loop;
        })) {
      space.loop.mayBeLanes = space.loop.mayBeJammed = true;
      space.loop.innermost = space.loop.mayBeInterchanged = space.loop.mayBeTiled = false;
    }
    space.loop.mayBeRescheduled &= loop == root_;
    if (const auto partner = partnerOf(loop); partner && hintOn(variant, loop).interchange)
      space.loop.mayBeTiled &= !context_.model(*partner).innermost();
    space.loop.mayBeTiled &= context_.longestCall() > searchParameters.tilesAboveSeconds;
    return space;
  }

  /// Whether the hints of two loops rule each other out, of which the second is inside the first.
  [[nodiscard]] bool clash(const v1::Variant &variant, unsigned outer, unsigned inner) const {
    const Settings ours = hintOn(variant, outer);
    const Settings theirs = hintOn(variant, inner);
    return ours.polly || ours.outerWidth > 0
               ? hasNestKinds(theirs)
               : (theirs.split && hasNestKinds(ours)) || (ours.tile > 0 && theirs.tile > 0) ||
                     (ours.interchange && theirs.interchange);
  }

  [[nodiscard]] bool isPossible(const v1::Variant &variant) const {
    return std::ranges::none_of(loops_, [&](unsigned outer) {
      const Settings hint = hintOn(variant, outer);
      return (hint.polly && hint.tile > 0) ||
             std::ranges::any_of(nestOf(context_, outer), [&](unsigned inner) {
               return inner != outer && clash(variant, outer, inner);
             });
    });
  }

  /// Adds the variant with one loop's hint changed, and those that the change calls for.
  void addChange(const v1::Variant &variant, unsigned loop, const Settings &hint,
                 std::vector<v1::Variant> &variants) const {
    const Settings old = hintOn(variant, loop);
    const Space space = spaceIn(variant, loop);
    v1::Variant changed = withInCopy(context_, variant, loop, hint);
    // A few iterations never pay for the tests, and to learn that would take a second experiment.
    if (hint.outerWidth > 0 && !context_.model(loop).innermost() &&
        context_.model(loop).constant_trip_count() == 0 &&
        space.loop.trips >= 2 * searchParameters.leastNestTrips)
      changed = withLimits(context_, changed, loop, {.least = searchParameters.leastNestTrips});
    variants.push_back(changed);
    // A jam multiplies the registers that the vectors need, so it is also tried with narrower ones.
    for (const unsigned other : loops_)
      if (Settings narrower = hintOn(variant, other);
          hint.outerJam > 2 && old.outerJam == 0 && narrower.outerWidth > 4) {
        narrower.outerWidth /= 2;
        variants.push_back(withInCopy(context_, changed, other, narrower));
      }
    // An interchange may lose by itself, and yet put the loop to vectorise outside.
    if (const auto partner = partnerOf(loop);
        hint.interchange && !old.interchange && partner && std::ranges::count(loops_, *partner) > 0) {
      const SettingsList opening = spaceIn(changed, *partner).nests({});
      if (const auto widest = std::ranges::max_element(opening, {}, &Settings::outerWidth);
          widest != opening.end() && widest->outerWidth > 0)
        variants.push_back(withInCopy(context_, changed, *partner, *widest));
    }
  }

  [[nodiscard]] std::vector<v1::Variant> around(const v1::Variant &variant) const {
    const bool started =
        std::ranges::any_of(loops_, [&](unsigned loop) { return hasNestKinds(hintOn(variant, loop)); });
    std::vector<v1::Variant> variants;
    // What is cut off for want of time is at the end, and the inner loops' hints gain more often.
    for (const unsigned loop : std::vector(loops_.rbegin(), loops_.rend())) {
      Space space = spaceIn(variant, loop);
      // The other hints were chosen for the loops in their present order.
      space.loop.mayBeInterchanged &= !started;
      const Settings hint = hintOn(variant, loop);
      for (const Settings &each : space.nests(hint))
        addChange(variant, loop, each, variants);
      // LLVM may unroll an inner loop whose body fills the registers already.
      if (Settings rolled = hint;
          started && (hint.interchange || (space.loop.innermost && hint == Settings{}))) {
        rolled.unroll = Settings::Unroll::Off;
        variants.push_back(withInCopy(context_, variant, loop, rolled));
      }
    }
    // A shortened loop is in effect cut into strips, so moved inwards it must be that in the real call too.
    for (const bool isShortened = context_.isShortened(root_); v1::Variant &each : variants)
      if (isShortened && hintOn(each, root_).interchange)
        each = withTiles(each).value_or(each);
    std::erase_if(variants, [&](const v1::Variant &each) { return !isPossible(each); });
    std::multimap<int, v1::Variant, std::greater<>> byPromise;
    for (v1::Variant &each : variants)
      byPromise.emplace(promiseOf(each), each);
    std::ranges::transform(byPromise, variants.begin(), [](const auto &each) { return each.second; });
    return variants;
  }

  /// Lanes gain most often, and tiles by themselves least.
  [[nodiscard]] int promiseOf(const v1::Variant &variant) const {
    return (has(variant, &Settings::outerWidth) ? 4 : 0) +
           (has(variant, &Settings::outerJam) || has(variant, &Settings::polly) ? 2 : 0) +
           (has(variant, &Settings::interchange) || has(variant, &Settings::tile) ? 1 : 0);
  }

  const TuningContext &context_;
  Trials &trials_;
  unsigned root_;
  Deadline deadline_;
  wire::Built copies_;
  std::vector<unsigned> loops_;
};

std::vector<unsigned> outermostOf(const TuningContext &context, const std::vector<unsigned> &loops) {
  std::vector<unsigned> outermost;
  std::ranges::copy_if(loops, std::back_inserter(outermost), [&](unsigned loop) {
    return std::ranges::none_of(
        loops, [&](unsigned outer) { return outer != loop && nestOf(context, outer).contains(loop); });
  });
  return outermost;
}

/// The outermost of the loops that can have a nest hint other than Polly's.
std::vector<unsigned> nestRoots(const TuningContext &context, std::vector<unsigned> loops) {
  std::erase_if(loops, [&](unsigned loop) {
    const v1::LoopModel &model = context.model(loop);
    if (!model.nest_obstacle().empty())
      context.goals.log(Stage::Search, "loop ", loop, ": its iterations cannot be lanes, since ",
                        model.nest_obstacle());
    return !model.may_be_lanes() && !model.may_be_jammed() && !model.may_be_split() &&
           !model.may_be_interchanged() && !model.may_be_tiled();
  });
  return outermostOf(context, loops);
}

/// Polly may fuse or skew where no other hint applies, as in a loop over time. Its schedule is then tried in
/// place of the hints of the nests inside.
void tryPollyAround(const TuningContext &context, Trials &trials, std::vector<unsigned> loops,
                    const std::vector<unsigned> &roots, const Deadline &deadline, NestWins &wins) {
  std::erase_if(loops, [&](unsigned loop) {
    return !context.model(loop).may_be_rescheduled() ||
           std::ranges::any_of(roots, [&](unsigned root) { return nestOf(context, root).contains(loop); });
  });
  for (const unsigned loop : outermostOf(context, loops)) {
    const std::set<unsigned> nest = nestOf(context, loop);
    v1::Variant variant = wins.variant;
    for (const unsigned each : nest)
      variant = with(variant, each, std::nullopt);
    const Settings guarded = withGuardsOf(openingGuards(context, loop), {.polly = true});
    // Polly tests for overlap by itself. Told of none, LLVM carries loads between iterations, which binds
    // Polly.
    Settings bare = guarded;
    bare.noOverlap = false;
    bare.minTrips = 1;
    for (const Candidate *found :
         trials.evaluate({with(variant, loop, toHint(bare)), with(variant, loop, toHint(guarded))}, loop,
                         deadline.left()))
      if (!found->isAdvice() && found->score() > wins.gain * (1 + context.goals.minGain)) {
        wins.variant = found->variant();
        wins.gain = found->score();
        std::erase_if(wins.roots, [&](unsigned root) { return nest.contains(root); });
        wins.roots.push_back(loop);
      }
  }
}

} // namespace

NestWins searchNests(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                     double seconds) {
  const Deadline deadline(seconds);
  const std::vector<double> shares = workShares(context);
  std::vector<unsigned> roots = nestRoots(context, loops);
  std::ranges::sort(roots, std::greater(), [&](unsigned root) { return std::pair(shares[root], root); });
  NestWins wins;
  for (auto next = roots.begin(); next != roots.end(); ++next) {
    const unsigned root = *next;
    const double rest = std::accumulate(next, roots.end(), 1e-9,
                                        [&](double sum, unsigned each) { return sum + shares[each]; });
    const double share = std::min(searchParameters.nestTimeOverShare * shares[root] / rest, 1.0);
    const Candidate *found =
        NestSearch(context, trials, root, deadline.left() * share).run(wins.variant, wins.gain, wins.roots);
    if (!found || found->score() < wins.gain * (1 + context.goals.minGain))
      continue;
    if (found->score() > wins.gain * searchParameters.clearNestGain) {
      wins.outdone.merge(nestOf(context, root));
      wins.outdone.erase(root);
      if (context.secondsPerRound(false) > searchParameters.slowRoundSeconds)
        wins.settled.merge(nestOf(context, root));
    }
    wins.variant = found->variant();
    wins.gain = found->score();
    wins.roots.push_back(root);
  }
  // It is two compiles for each loop, so it may overdraw the nests' time a little.
  tryPollyAround(context, trials, loops, roots,
                 Deadline(std::max(deadline.left(), searchParameters.pollyShare * seconds)), wins);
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
