#include "daemon/search/moves/schedules.h"

#include "daemon/search/moves/guards.h"
#include "passes/hint/candidates.h"

namespace looptune {
namespace {

/// A shorter call touches too little memory to gain from tiles.
constexpr double tilesAboveSeconds = 100e-6;
/// A plan that costs this many times as much as the one that it has to beat is not timed.
constexpr double hopelessCost = 1.5;

NestHints changed(NestHints hints, unsigned loop, const Settings &hint) {
  if (hint == Settings{})
    hints.erase(loop);
  else
    hints[loop] = hint;
  return hints;
}

Settings hintIn(const NestHints &hints, unsigned loop) {
  return hints.contains(loop) ? hints.at(loop) : Settings();
}

Settings together(Settings hint, const Settings &more) {
  for (const HintKind &kind : hintKinds())
    if (kind.valueIn(more) > 0)
      kind.copy(more, hint);
  return hint;
}

bool has(const NestHints &hints, auto member) {
  return std::ranges::any_of(hints, [&](const auto &each) { return static_cast<bool>(each.second.*member); });
}

/// Which steps are on which loops, whatever their sizes.
NestHints shapeOf(NestHints hints) {
  for (auto &[loop, hint] : hints)
    for (const HintKind &kind : hintKinds())
      if (kind.isCount() && kind.isAskedIn(hint))
        kind.set(hint, kind.least);
  return hints;
}

/// The hint with each of its sizes one notch up or down.
SettingsList resized(const Settings &hint, double trips) {
  SettingsList list;
  for (const HintKind &kind : hintKinds()) {
    const unsigned size = kind.valueIn(hint);
    if (kind.placement != HintKind::Placement::Nest || !kind.isCount() || kind.joinsSiblings || size == 0)
      continue;
    const bool doubles = kind.powersOfTwo || kind.multiplies == HintKind::Multiplies::Nothing;
    for (const unsigned other :
         doubles ? std::set{2 * size, size / 2} : std::set{2 * size, 3 * size / 2, 3 * size / 4, size / 2})
      if (other != size && other >= kind.least && other <= std::min<double>(kind.most, trips))
        kind.set(list.emplace_back(hint), other);
  }
  return list;
}

} // namespace

Schedules::Schedules(const TuningContext &context, unsigned root, v1::Variant base,
                     std::vector<NestHints> seeds)
    : Move(context, root), base_(std::move(base)), seeds_(std::move(seeds)) {
  std::ranges::copy_if(nestOf(context, root), std::back_inserter(loops_), [&](unsigned loop) {
    return context.isSelected(loop) && !context.study.loops(static_cast<int>(loop)).unrolled_early();
  });
}

SettingsList Schedules::groupingsOf(unsigned loop, const NestHints &hints) const {
  const v1::LoopModel &model = context_.model(loop);
  const double trips = context_.tripCount(loop);
  const bool mayMoveOut = std::ranges::any_of(hints, [&](const auto &each) {
    return each.second.interchange &&
           std::ranges::count(context_.study.loops(static_cast<int>(each.first)).children(), loop) > 0;
  });
  const LoopFacts facts = context_.spaceOf(loop).loop;
  const bool takesLanes = !model.innermost() || mayMoveOut || facts.offers(&Settings::outerWidth) ||
                          hasNestKinds(hintIn(hints, loop));
  SettingsList list;
  for (unsigned width = trips < 4 ? 2 : 4; width <= std::min<double>(trips, widestSearch); width *= 2) {
    if (model.innermost() && 2 * width <= trips)
      list.push_back({.searchWidth = width});
    if (takesLanes && width <= widestWidth)
      list.push_back({.outerWidth = width});
  }
  for (unsigned count = 2; count <= std::min(trips, 8.0) &&
                           (!model.innermost() || mayMoveOut || facts.offers(&Settings::outerJam));
       count *= 2)
    list.push_back({.outerJam = count});
  const bool standsAlone = std::ranges::none_of(hints, [&](const auto &each) {
    return hasNestKinds(each.second) &&
           (nestOf(context_, loop).contains(each.first) || nestOf(context_, each.first).contains(loop));
  });
  // What is left of a triangle to run in order grows with the group, which the cost does not show.
  for (Settings hint : model.may_be_split() && standsAlone ? SettingsList(list) : SettingsList())
    if (hint.split = true;
        hint.outerJam == 4 || hint.outerWidth == std::min(2 * context_.spaceOf(loop).loop.naturalWidth(),
                                                          std::bit_floor(static_cast<unsigned>(trips / 2))))
      list.push_back(hint);
  for (Settings hint : facts.offers(&Settings::packs) ? SettingsList(list) : SettingsList())
    if (hint.packs = true; hint.outerWidth > 0 && !hint.split)
      list.push_back(hint);
  for (unsigned rows = 4; rows <= std::min(trips, 8.0) && facts.offers(&Settings::skew); rows *= 2)
    list.push_back({.skew = rows});
  if (constexpr unsigned ahead = 16; facts.offers(&Settings::prefetch) && hints.empty())
    list.push_back({.prefetch = ahead});
  return list;
}

std::vector<NestHints> Schedules::withTiles(const NestHints &hints, unsigned loop, double score) const {
  std::vector<NestHints> all;
  if (has(hints, &Settings::tile) || has(hints, &Settings::timeTile) ||
      context_.longestCall() / score <= tilesAboveSeconds)
    return all;
  if (constexpr unsigned steps = 8;
      context_.spaceOf(loop).loop.offers(&Settings::timeTile) && !hints.contains(loop))
    all.push_back(changed(hints, loop, {.timeTile = steps}));
  // One for the second-level cache, which most widths and jams divide, and one for the first.
  for (Settings hint = hintIn(hints, loop); const unsigned size : {128, 32})
    if (hint.tile = size;
        context_.model(loop).may_be_tiled() && 3 * size <= context_.spaceOf(loop).loop.longestTrips)
      all.push_back(changed(hints, loop, hint));
  return all;
}

std::vector<NestHints> Schedules::listOpening() const {
  // A copy of sibling nests is there for the steps that join them.
  const unsigned siblings = guardsOn(base_, loop_).siblings;
  std::vector<NestHints> orders;
  for (const unsigned loop : loops_) {
    Space space = context_.spaceOf(loop);
    space.loop.siblings = loop == loop_ ? siblings : 0;
    for (const Settings &order : space.reorderings())
      if (asksFor(&HintKind::joinsSiblings, order) == (siblings > 0))
        orders.push_back({{loop, order}});
  }
  // A clamp at the edge may hide that an index is one of two.
  for (NestHints order : std::vector(orders))
    if (auto &[loop, hint] = *order.begin(); hint.interior && context_.model(loop).innermost()) {
      hint.chosenLoads = true;
      orders.push_back(order);
    }
  std::vector<NestHints> all = orders;
  if (siblings == 0)
    orders.insert(orders.begin(), NestHints());
  for (const NestHints &order : orders)
    for (const unsigned loop : loops_)
      for (const Settings &step :
           hintIn(order, loop).interchange ? SettingsList() : groupingsOf(loop, order)) {
        const NestHints single = all.emplace_back(changed(order, loop, together(hintIn(order, loop), step)));
        // A jam around them makes a block of results in registers.
        for (const unsigned outer : loops_)
          if ((step.outerWidth > 0 || (step.outerJam > 0 && order.empty())) && !step.split &&
              !single.contains(outer) && nestOf(context_, outer).contains(loop))
            for (const Settings &jam : groupingsOf(outer, single))
              if (jam.outerJam > 0)
                all.push_back(changed(single, outer, jam));
      }
  return all;
}

std::vector<NestHints> Schedules::listAround(const NestHints &hints, double score) const {
  std::vector<NestHints> all;
  NestHints rolled = hints;
  for (const unsigned loop : loops_) {
    const Settings hint = hintIn(hints, loop);
    std::ranges::copy(withTiles(hints, loop, score), std::back_inserter(all));
    for (const Settings &other : resized(hint, hint.tile > 0 ? context_.spaceOf(loop).loop.longestTrips / 2
                                                             : context_.tripCount(loop)))
      all.push_back(changed(hints, loop, other));
    Settings untiled = hint;
    untiled.tile = 0;
    for (Settings step : untiled == Settings{} ? groupingsOf(loop, hints) : SettingsList())
      if (step.tile = hint.tile; !step.split || step.tile == 0)
        all.push_back(changed(hints, loop, step));
    // LLVM may unroll an inner loop whose body fills the registers already.
    if (hint.interchange || (context_.model(loop).innermost() && hint == Settings{}))
      rolled[loop].unroll = Settings::Unroll::Off;
  }
  all.push_back(rolled);
  return all;
}

std::vector<Schedules::Costed> Schedules::planned(const std::vector<NestHints> &all, bool inWords) {
  // A job for each order of the loops, since that is most of a job's work.
  std::map<std::optional<unsigned>, std::vector<const NestHints *>> byOrder;
  for (const NestHints &hints : all)
    if (!estimates_.contains(hints)) {
      const auto moved =
          std::ranges::find_if(hints, [](const auto &each) { return each.second.interchange; });
      byOrder[moved == hints.end() ? std::nullopt : std::optional(moved->first)].push_back(&hints);
    }
  std::vector<wire::Job> jobs;
  for (const auto &[order, asked] : byOrder) {
    wire::Job &job =
        jobs.emplace_back(jobOf(with({}, loop_, toHint(guardsOn(base_, loop_))), wire::Job::PLANS));
    job.set_in_words(inWords);
    for (const unsigned loop : regionOf(context_, base_, loop_))
      (*job.mutable_trip_counts())[loop] = context_.tripCount(loop);
    for (const NestHints *hints : asked)
      for (v1::Variant &schedule = *job.add_schedules(); const auto &[loop, hint] : *hints)
        schedule = with(schedule, loop, toHint(hint));
  }
  const std::vector<wire::Built> answers =
      jobs.empty() ? std::vector<wire::Built>() : context_.build(jobs, context_.deadline.left());
  for (auto answer = answers.begin(); const auto &[order, asked] : byOrder)
    for (int index = 0; const wire::Estimate &estimate : (answer++)->estimates())
      estimates_[*asked[index++]] = estimate;
  std::multimap<double, Costed> byCost;
  for (const NestHints &hints : all)
    if (const auto known = estimates_.find(hints);
        known != estimates_.end() && known->second.refusal().empty() &&
        std::ranges::none_of(shapeOf(hints), [&](const auto &step) { return idle_.contains({step}); }))
      byCost.emplace(known->second.cost(), Costed{hints, known->second});
  std::vector<Costed> costed;
  for (auto &[cost, each] : byCost)
    costed.push_back(std::move(each));
  return costed;
}

std::vector<Schedules::Costed> Schedules::bestOfEachShape(bool inWords) {
  std::vector<Costed> costed = planned(listOpening(), inWords);
  std::set<NestHints> shapes;
  std::erase_if(costed, [&](const Costed &each) { return !shapes.insert(shapeOf(each.hints)).second; });
  return costed;
}

v1::Variant Schedules::spell(const NestHints &hints) const {
  // A few iterations never pay for the tests, and to learn that would take a second experiment.
  constexpr unsigned leastTrips = 8;
  v1::Variant variant = base_;
  for (const auto &[loop, hint] : hints)
    variant = withInCopy(context_, variant, loop, hint);
  for (const auto &[loop, hint] : hints)
    if (const v1::LoopModel &model = context_.model(loop); hint.outerWidth > 0 && !model.innermost() &&
                                                           model.constant_trip_count() == 0 &&
                                                           context_.tripCount(loop) >= 2 * leastTrips)
      variant = withLimits(context_, variant, loop, {.least = leastTrips});
  return variant;
}

Variants Schedules::propose(const std::vector<Costed> &costed, std::size_t most) {
  Variants variants;
  for (const auto &[planned, estimate] : costed) {
    // A shortened loop is in effect cut into strips, so moved inwards it must be that in the real call too.
    const std::vector<NestHints> tiled = context_.isShortened(loop_) && hintIn(planned, loop_).interchange
                                             ? withTiles(planned, loop_)
                                             : std::vector<NestHints>();
    if (const NestHints &hints = tiled.empty() ? planned : tiled.front();
        variants.size() < most && proposed_.insert(hints).second) {
      variants.push_back(spell(hints));
      context_.goals.log(Stage::Search, "loop ", loop_, ": ", nameOf(variants.back()), " costs ",
                         estimate.cost());
    }
  }
  return variants;
}

Variants Schedules::opening() {
  Variants variants = propose(planned(seeds_), seeds_.size());
  std::vector<Costed> costed = bestOfEachShape();
  std::erase_if(costed, [](const Costed &each) { return each.estimate.cost() > hopelessCost; });
  std::ranges::copy(propose(costed, context_.goals.policy.plansPerWave / (variants.empty() ? 1 : 2)),
                    std::back_inserter(variants));
  return variants;
}

Variants Schedules::secondOpening(double gain) {
  if (gain > context_.goals.policy.decisiveGain)
    return {};
  std::vector<Costed> costed = bestOfEachShape();
  std::erase_if(
      costed, [&](const Costed &each) { return each.estimate.cost() * context_.goals.policy.clearGain > 1; });
  Variants variants = propose(costed, context_.goals.policy.plansPerWave / 2);
  // The cost knows nothing of the cache.
  if (gain < context_.goals.policy.clearGain)
    std::ranges::copy(propose(planned(withTiles({}, loop_)), 2), std::back_inserter(variants));
  return variants;
}

NestHints Schedules::hintsOf(const Candidate &candidate) const {
  NestHints hints;
  for (const unsigned loop : loops_)
    hints =
        changed(hints, loop,
                withoutGuards(settingsOn(candidate.variant(), loop, Dialect::Clang).value_or(Settings())));
  return hints;
}

void Schedules::learn(const Candidate &timed, double gain) {
  constexpr double noChange = 0.03;
  if (const NestHints hints = hintsOf(timed); hints.size() == 1 && std::abs(gain - 1) < noChange &&
                                              estimates_.contains(hints) &&
                                              estimates_[hints].cost() * hopelessCost < 1)
    idle_.insert(shapeOf(hints));
}

Variants Schedules::around(const Candidate &from, double gain) {
  if (gain < context_.goals.policy.runnerUp)
    return {};
  const NestHints hints = hintsOf(from);
  proposed_.insert(hints);
  std::vector<NestHints> all = listAround(hints, from.score());
  all.push_back(hints);
  std::vector<Costed> costed = planned(all);
  const double own = estimates_[hints].cost();
  // One of each new shape, and each size of its own.
  std::set<NestHints> shapes;
  std::erase_if(costed, [&](const Costed &each) {
    const NestHints shape = shapeOf(each.hints);
    // What gains nothing needs another step, and not another size.
    const auto addsStep = [&](const auto &ours) {
      return hasNestKinds(ours.second) && !hints.contains(ours.first);
    };
    return each.estimate.cost() > hopelessCost * own || proposed_.contains(each.hints) ||
           (gain < 1 && std::ranges::none_of(shape, addsStep) &&
            has(shape, &Settings::tile) == has(hints, &Settings::tile)) ||
           (shape != shapeOf(hints) && !has(each.hints, &Settings::tile) && !shapes.insert(shape).second);
  });
  return propose(costed, context_.goals.policy.plansPerWave);
}

std::vector<unsigned> nestRoots(const TuningContext &context, std::vector<unsigned> loops) {
  std::erase_if(loops, [&](unsigned loop) {
    const v1::LoopModel &model = context.model(loop);
    // An outer loop's interior only serves its other hints.
    return std::ranges::all_of(model.nest_hints(), [&](const std::string &clause) {
      return !model.innermost() && clause == kindOf(&Settings::interior).clause;
    });
  });
  // A short loop cannot pay for a test at each of its starts.
  constexpr double shortLoop = 64;
  for (const unsigned outer : context.function.selected())
    if (const auto &inside = context.study.loops(static_cast<int>(outer)).children();
        inside.size() == 1 && std::ranges::count(loops, inside[0]) > 0 &&
        context.model(inside[0]).innermost() && context.tripCount(inside[0]) < shortLoop &&
        context.model(outer).guard_obstacle().empty() &&
        !context.study.loops(static_cast<int>(outer)).guards().no_overlap().empty())
      loops.push_back(outer);
  std::ranges::sort(loops);
  loops.erase(std::ranges::unique(loops).begin(), loops.end());
  return outermostOf(context, loops);
}

std::optional<v1::Variant> withSiblings(const TuningContext &context, const v1::Variant &base, unsigned loop,
                                        unsigned count) {
  // Each iteration beyond those of the shortest loop runs alone.
  constexpr double alikeWithin = 1.5;
  const auto &followers = context.study.loops(static_cast<int>(loop)).followers();
  const auto isAlike = [&](unsigned each) {
    const double ratio = context.tripCount(each) / context.tripCount(loop);
    return context.study.loops(static_cast<int>(each)).guards().countable() && ratio < alikeWithin &&
           ratio * alikeWithin > 1;
  };
  if (std::cmp_greater_equal(count - 1, followers.size() + 1) || !isAlike(loop) ||
      !std::all_of(followers.begin(), followers.begin() + count - 1, isAlike))
    return std::nullopt;
  Settings guards = generalGuardsOf(context, loop);
  guards.noOverlap = true;
  guards.minTrips = 0;
  guards.siblings = count;
  const v1::Variant own = with({}, loop, toHint(guards));
  v1::Variant variant = base;
  for (const unsigned each : regionOf(context, own, loop))
    variant =
        without(variant, regionOf(context, variant, guardAround(context, variant, each).value_or(each)));
  return with(variant, loop, toHint(guards));
}

Variants withPolly(const TuningContext &context, const v1::Variant &base, unsigned loop, bool isAroundNests) {
  // A copy of sibling nests goes as a whole.
  const unsigned around = guardAround(context, base, loop).value_or(loop);
  const v1::Variant cleared =
      without(base, regionOf(context, base, guardsOn(base, around).siblings > 0 ? around : loop));
  const Settings guarded = withGuardsOf(generalGuardsOf(context, loop), {.polly = true});
  Settings bare = guarded;
  bare.noOverlap = false;
  bare.minTrips = 1;
  Variants variants{with(cleared, loop, toHint(guarded))};
  if (isAroundNests)
    variants.insert(variants.begin(), with(cleared, loop, toHint(bare)));
  return variants;
}

} // namespace looptune
