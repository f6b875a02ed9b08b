#include "daemon/search/search.h"

#include "daemon/search/nest_search.h"
#include "daemon/search/parameters.h"
#include "daemon/search/variants.h"
#include "proto/hint_codec.h"
#include "support/llvm_release.h"

#include <numeric>

namespace looptune {
namespace {

using Variants = std::vector<v1::Variant>;

constexpr const SearchParameters &parameters = searchParameters;

void sortByScore(Candidates &candidates) {
  std::ranges::sort(candidates, std::greater(), &Candidate::score);
}

/// Candidates of one kind ask the same of the user.
auto kindOf(const Candidate &candidate) {
  return std::tuple(candidate.missing.reassoc(), candidate.missing.ivdep(),
                    !candidate.variant().restricted().empty(), !candidate.variant().llvm_options().empty());
}

class Search {
public:
  Search(const TuningContext &context, Trials &trials, double seconds)
      : context_(context), goals_(context.goals), trials_(trials), deadline_(seconds) {}

  void run(std::vector<unsigned> loops) {
    // Innermost loops come first, and among them the busiest.
    const std::vector<double> shares = workShares(context_);
    std::ranges::sort(loops, std::greater(), [&](unsigned loop) {
      return std::tuple(context_.model(loop).innermost(), shares[loop], loop);
    });
    const NestWins nests =
        goals_.guards
            ? searchNests(context_, trials_, loops,
                          deadline_.left() * (context_.hasLongCalls() ? parameters.nestShareOfLongCalls
                                                                      : parameters.nestShare))
            : NestWins();
    const std::vector<unsigned> all = loops;
    std::erase_if(loops, [&](unsigned loop) { return nests.settled.contains(loop); });
    const bool mayGuard =
        goals_.guards && std::ranges::any_of(all, [&](unsigned loop) { return !guardsFor(loop).empty(); });
    climbAll(all, shares, deadline_.left() * (mayGuard ? parameters.plainShare : 1));
    if (const Candidate *best = mayGuard ? searchGuards(all, nests, shares) : best_; best)
      graftNests(context_, trials_, nests, *best, deadline_.left());
    if (goals_.guards)
      limitTradeOffs();
    std::ranges::sort(loops, std::greater(), [&](unsigned loop) { return std::pair(shares[loop], loop); });
    loops.resize(std::min(loops.size(), goals_.exhaustive ? loops.size() : parameters.loopsAdvised));
    for (const unsigned loop : loops) {
      goals_.log(Stage::Search, "loop ", loop, ": now what would need a permission, restrict or a flag");
      trials_.evaluate(adviceFor(loop), loop, deadline_.left());
    }
  }

private:
  void climbAll(const std::vector<unsigned> &loops, const std::vector<double> &shares, double seconds) {
    const Deadline deadline(seconds);
    for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
      const double rest = std::accumulate(loop, loops.end(), 0.0,
                                          [&](double sum, unsigned each) { return sum + shares[each]; });
      climb(*loop,
            Deadline(deadline.left() * std::min(parameters.timeOverShare * shares[*loop] / rest, 1.0)));
    }
  }

  /// The user's own hints with guards, then those of the loop's space.
  [[nodiscard]] std::vector<Hint> guardsFor(unsigned loop) const {
    std::vector<Hint> hints;
    std::ranges::copy_if(goals_.tries, std::back_inserter(hints), hasGuards);
    for (const Settings &guards : context_.spaceOf(loop).guards())
      hints.push_back(toHint(guards));
    return hints;
  }

  /// A guarded candidate's score, with an allowance for what LLVM's hints may yet gain in the loop's copy.
  [[nodiscard]] double promiseOf(const Candidate &candidate, unsigned loop) const {
    const Settings guards = guardsOn(candidate.variant(), loop);
    const std::optional<unsigned> inner = jamPartner(loop);
    const bool unblocks = (inner && context_.byDefault(*inner).width() <= 1) ||
                          std::ranges::any_of(nestOf(context_, loop), [&](unsigned each) {
                            return context_.spaceOf(each).loop.blocked &&
                                   std::ranges::count(candidate.built.blocked_loops(), each) == 0;
                          });
    const bool opens =
        guards.cpuLevel > 0 || (guards.noOverlap && unblocks) || context_.spaceOf(loop).loop.needsCopy;
    return candidate.score() * (opens ? parameters.openingBonus : 1);
  }

  /// Gives the loop its best guards, if they beat those that the loops around it and inside it have.
  void chooseGuards(unsigned loop) {
    const v1::Variant present = best_ ? best_->variant() : v1::Variant();
    v1::Variant base = present;
    double toBeat = (best_ ? best_->score() : 1) * (1 + goals_.minGain);
    for (const v1::LoopHint &each : present.hints())
      if (const bool inside = nestOf(context_, loop).contains(each.loop());
          best_ && (inside || nestOf(context_, each.loop()).contains(loop))) {
        toBeat =
            promiseOf(*best_, each.loop()) * (inside ? 1 / parameters.outerBonus : parameters.outerBonus);
        base = with(base, each.loop(), std::nullopt);
      }
    Variants wave;
    for (const Hint &hint : guardsFor(loop))
      wave.push_back(with(base, loop, hint));
    for (Candidate *candidate : trials_.evaluate(wave, loop, deadline_.left())) {
      candidate->trial.set_requested(std::ranges::any_of(goals_.tries, [&](const Hint &hint) {
        return with(base, loop, hint).SerializeAsString() == candidate->variant().SerializeAsString();
      }));
      if (!candidate->isAdvice() && promiseOf(*candidate, loop) > toBeat) {
        toBeat = promiseOf(*candidate, loop);
        best_ = candidate;
      }
    }
  }

  /// Returns the best candidate, with guards or without.
  const Candidate *searchGuards(std::vector<unsigned> loops, const NestWins &nests,
                                const std::vector<double> &shares) {
    plainBest_ = std::exchange(best_, nullptr);
    for (const unsigned loop : loops)
      if (!nests.outdone.contains(loop) || !goals_.tries.empty())
        chooseGuards(loop);
    if (best_ && best_->score() * parameters.clearNestGain < nests.gain)
      std::erase_if(loops, [&](unsigned loop) { return nests.settled.contains(loop); });
    if (best_ && !loops.empty()) {
      // Hints stay where no guard replaces them, and so do those that keep a loop from being unrolled early.
      v1::Variant start = best_->variant();
      for (const v1::LoopHint &each :
           (plainBest_ ? plainBest_->variant() : v1::Variant::default_instance()).hints())
        if (!isInCopy(best_->variant(), each.loop()))
          start = with(start, each.loop(), decode(each.hint()));
      for (const Candidate *candidate : trials_.evaluate({start}, best_->trial.loop(), deadline_.left()))
        best_ = candidate->score() > best_->score() ? candidate : best_;
      wire::Job job = jobOf(best_->variant(), wire::Job::QUICK);
      job.set_with_copies(true);
      copies_ = context_.build({job}, deadline_.left()).at(0);
      if (copies_->trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
        trials_.noteCutShort();
      std::erase_if(loops, [&](unsigned loop) {
        return copies_->trial().outcome() != v1::Trial::MEASURED || !copies_->copies().contains(loop);
      });
      goals_.log(Stage::Search, "now LLVM's hints in the copies of ", nameOf(best_->variant()));
      climbAll(loops, shares, deadline_.left());
    }
    copies_.reset();
    const Candidate *guarded = std::exchange(best_, plainBest_);
    return guarded && (!best_ || guarded->score() > best_->score()) ? guarded : best_;
  }

  [[nodiscard]] bool isInCopy(const v1::Variant &variant, unsigned loop) const {
    return guardsOn(variant, loop) != Settings{} || guardAround(context_, variant, loop);
  }

  /// A hint that suits only the longer workloads, or only the shorter, is tried behind a test of the count.
  void limitTradeOffs() {
    Candidates mixed;
    for (Candidate &candidate : trials_.all())
      if (candidate.measured() && !candidate.isAdvice() && candidate.peak > parameters.adviceGain &&
          std::ranges::any_of(candidate.byWorkload, [](double speedup) { return speedup < slowerBelow; }))
        mixed.push_back(&candidate);
    std::ranges::sort(mixed, std::greater(), &Candidate::peak);
    mixed.resize(std::min(mixed.size(), parameters.guardedFinalists));
    for (const Candidate *candidate : mixed) {
      const unsigned loop = candidate->trial.loop();
      std::vector<TripPoint> points;
      for (std::size_t workload = 0; workload < context_.workloads.size(); ++workload)
        points.push_back({context_.workloads[workload].report().trip_counts(static_cast<int>(loop)),
                          candidate->byWorkload[workload] < slowerBelow});
      const double anchor =
          points[std::ranges::max_element(candidate->byWorkload) - candidate->byWorkload.begin()].trips;
      if (const TripLimits limits = limitsAround(anchor, points); limits != TripLimits())
        trials_.evaluate({withLimits(context_, candidate->variant(), loop, limits)}, loop, deadline_.left());
    }
  }

  [[nodiscard]] Space spaceOf(unsigned loop) const {
    return context_.spaceOf(loop, std::nullopt,
                            copies_ && copies_->copies().contains(loop) ? &*copies_ : nullptr);
  }

  [[nodiscard]] std::optional<Settings> settingsOn(const v1::Variant &variant, unsigned loop) const {
    const std::optional<Settings> settings = looptune::settingsOn(variant, loop, goals_.dialect);
    return settings ? std::optional(withoutGuards(*settings)) : std::nullopt;
  }

  void add(Variants &variants, const v1::Variant &base, unsigned loop,
           const std::vector<Settings> &hints) const {
    for (const Settings &hint : hints)
      variants.push_back(withInCopy(context_, base, loop, hint));
  }

  /// The one loop that `outer` could be jammed into.
  [[nodiscard]] std::optional<unsigned> jamPartner(unsigned outer) const {
    const auto &children = context_.study.loops(static_cast<int>(outer)).children();
    if (children.size() != 1 || !context_.model(children[0]).innermost())
      return std::nullopt;
    const Settings written = context_.written(children[0]);
    const auto leaks = [&](const HintKind &kind) { return kind.leaksIntoJam && kind.valueIn(written) > 0; };
    return std::ranges::any_of(hintKinds(), leaks) ? std::nullopt : std::optional(children[0]);
  }

  [[nodiscard]] bool isSelected(unsigned loop) const {
    return std::ranges::count(context_.function.selected(), loop) > 0;
  }

  /// What applies a lock also turns unroll-and-jam on.
  [[nodiscard]] bool canJam() const { return context_.study.can_jam() || copies_; }

  void addJams(Variants &variants, v1::Variant base, unsigned outer, std::size_t most) const {
    const auto inner = jamPartner(outer);
    if (!inner)
      return;
    base = with(base, *inner, std::nullopt);
    if (!context_.study.can_jam() && base.llvm_options().empty())
      base.add_llvm_options(std::string("-") + release::jamOption);
    std::vector<Settings> jams = spaceOf(outer).jams();
    jams.resize(std::min(jams.size(), most));
    // The vectoriser runs first, and a loop that it has split in two cannot be jammed.
    if (spaceOf(*inner).loop.width > 1) {
      if (!isSelected(*inner) || context_.written(*inner).ivdep || !base.restricted().empty() || !canJam())
        return;
      base = withInCopy(context_, base, *inner, {.vectorize = Settings::Switch::Off, .interleave = 1});
      jams.resize(std::min<std::size_t>(jams.size(), goals_.exhaustive ? most : 1));
    }
    add(variants, base, outer, jams);
  }

  [[nodiscard]] Variants neighbours(const Candidate &candidate, unsigned loop) const {
    Variants variants;
    const auto settings = settingsOn(candidate.variant(), loop);
    if (!settings)
      return variants;
    add(variants, candidate.variant(), loop, spaceOf(loop).around(*settings));
    if (const auto inner = jamPartner(loop); inner && settings->jam > 0 && isSelected(*inner)) {
      Settings rolled = settingsOn(candidate.variant(), *inner).value_or(Settings());
      rolled.unroll = Settings::Unroll::Off;
      add(variants, candidate.variant(), *inner, {rolled});
    }
    return variants;
  }

  void climb(unsigned loop, const Deadline &deadline) {
    const v1::Variant base = best_ ? best_->variant() : v1::Variant();
    const double toBeat = best_ ? best_->score() : 1;
    Variants tries;
    for (const Hint &hint : goals_.tries)
      if (!copies_ && !hasGuards(hint))
        tries.push_back(with(base, loop, hint));
    Candidates seen = trials_.evaluate(tries, loop, deadline.left());
    for (Candidate *candidate : seen)
      candidate->trial.set_requested(true);

    Variants wave;
    for (const auto &[id, hint] : goals_.earlierWinners)
      if (id == loop && !copies_)
        wave.push_back(with(base, loop, toHint(hint, goals_.dialect)));
    if (const auto plain = copies_ && plainBest_ ? settingsOn(plainBest_->variant(), loop) : std::nullopt)
      add(wave, base, loop, {*plain});
    const Space space = spaceOf(loop);
    add(wave, base, loop, space.opening());
    if (goals_.exhaustive)
      add(wave, base, loop, space.whole());
    if (canJam())
      addJams(wave, base, loop, parameters.jamsTried);

    double top = 0;
    for (int step = 0; step < parameters.mostSteps && (step == 0 || !wave.empty()); ++step) {
      for (Candidate *candidate : trials_.evaluate(wave, loop, deadline.left()))
        if (std::ranges::count(seen, candidate) == 0)
          seen.push_back(candidate);
      std::erase_if(seen, [](const Candidate *each) { return !each->measured() || each->isAdvice(); });
      sortByScore(seen);
      wave.clear();
      // After the opening, look around the two best and around LLVM's own choice; later, only where it rose.
      if (step == 0 && (seen.empty() || seen[0]->score() < toBeat * parameters.clearGain))
        add(wave, base, loop, space.around({}));
      for (std::size_t rank = 0; rank < std::min<std::size_t>(seen.size(), step == 0 ? 2 : 1); ++rank) {
        const bool isVector =
            step == 0 && rank == 0 && settingsOn(seen[0]->variant(), loop).value_or(Settings()).width > 1;
        if (seen[rank]->score() >
            std::max({toBeat * (isVector ? parameters.nearMiss : parameters.leastRise),
                      top * parameters.leastRise, seen[0]->score() * parameters.runnerUp}))
          std::ranges::copy(neighbours(*seen[rank], loop), std::back_inserter(wave));
      }
      top = seen.empty() ? 0 : seen[0]->score();
      goals_.log(Stage::Search, "loop ", loop, ": after step ", step, " the best has ", top, " against ",
                 toBeat, wave.empty() ? ", and the climb ends" : "; next come its neighbours");
    }
    if (!seen.empty() && top > toBeat * (1 + goals_.minGain))
      best_ = seen[0];
  }

  [[nodiscard]] Variants adviceFor(unsigned loop) const {
    const v1::LoopModel &model = context_.model(loop);
    // Advice starts from the best variant, less the hints on this loop's nest, which may be in the way.
    v1::Variant base = best_ ? with(best_->variant(), loop, std::nullopt) : v1::Variant();
    for (const unsigned outer : context_.function.selected())
      if (jamPartner(outer) == loop)
        base = with(base, outer, std::nullopt);

    Variants variants;
    const Space unbounded = context_.spaceOf(loop, Permissions{true, true});
    const bool scalar = context_.byDefault(loop).width() <= 1;
    if (!model.reorders().empty() && !context_.mayReorder(loop))
      add(variants, base, loop, unbounded.quickEstimate(false));
    const bool checksMatter = unbounded.loop.gainsFromNoOverlap();
    if (context_.ivdepCanHelp(loop) && !goals_.allow.ivdep() && checksMatter)
      add(variants, base, loop, unbounded.quickEstimate(true));
    if (!context_.study.can_jam())
      addJams(variants, base, loop, parameters.jamsAdvised);

    if (!model.restrict_candidates().empty() && checksMatter) {
      *base.mutable_restricted() = model.restrict_candidates();
      variants.push_back(base);
      if (scalar)
        add(variants, base, loop, context_.spaceOf(loop).quickEstimate(false));
      addJams(variants, base, loop, parameters.jamsAdvised);
    }
    return variants;
  }

  const TuningContext &context_;
  const Goals &goals_;
  Trials &trials_;
  Deadline deadline_;
  const Candidate *best_ = nullptr;
  /// While guarded copies are searched: the best without guards, and the build that describes the copies.
  const Candidate *plainBest_ = nullptr;
  std::optional<wire::Built> copies_;
};

/// The best of the candidates with guards, or of those without, whose score reaches `threshold`.
Candidates finalistsOf(const Candidates &ranked, bool guarded, double threshold) {
  const std::size_t close = guarded ? parameters.guardedFinalists : parameters.closeFinalists;
  const std::size_t most = guarded ? close + 1 : parameters.mostFinalists;
  Candidates finalists;
  for (Candidate *candidate : ranked) {
    const bool simpler = std::ranges::all_of(
        finalists, [&](const Candidate *other) { return candidate->demands() < other->demands(); });
    if (candidate->isAdvice() || isGuarded(candidate->variant()) != guarded ||
        candidate->score() < threshold ||
        (!finalists.empty() &&
         candidate->score() <
             (simpler ? parameters.simplerCloseToBest : parameters.closeToBest) * finalists[0]->score()))
      continue;
    if (finalists.size() < (simpler ? most : close))
      finalists.push_back(candidate);
  }
  return finalists;
}

double workOf(const TuningContext &context, unsigned loop, const wire::Prepared &workload, int depth) {
  const wire::LoopStudy &study = context.study.loops(static_cast<int>(loop));
  double own = study.cost().instructions();
  double inner = 0;
  for (const unsigned child : study.children())
    if (depth < 16) {
      own -= context.study.loops(static_cast<int>(child)).cost().instructions();
      inner += workOf(context, child, workload, depth + 1);
    }
  return (std::max(own, 1.0) * workload.iterations(static_cast<int>(loop))) + inner;
}

} // namespace

std::vector<double> workShares(const TuningContext &context) {
  const auto count = static_cast<unsigned>(context.study.loops_size());
  const std::vector<unsigned> outermost = outermostLoops(context);
  std::vector<double> shares(count);
  for (const wire::Prepared &workload : context.workloads) {
    double total = 1;
    for (const unsigned loop : outermost)
      total += workOf(context, loop, workload, 0);
    for (unsigned loop = 0; loop < count; ++loop)
      shares[loop] = std::clamp(workOf(context, loop, workload, 0) / total, shares[loop], 1.0);
  }
  return shares;
}

double leastShare(const Goals &goals) {
  // Instructions are a poor measure of time, so the bar is well below the least gain.
  return goals.exhaustive ? 0 : goals.minGain / 2;
}

Nominees nominate(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                  double seconds) {
  Search(context, trials, seconds).run(loops);

  Candidates ranked;
  for (Candidate &candidate : trials.all())
    if (candidate.measured())
      ranked.push_back(&candidate);
  sortByScore(ranked);

  Nominees nominees;
  const double leastGain = 1 + (parameters.partOfLeastGain * context.goals.minGain);
  const Candidates &finalists = nominees.finalists = finalistsOf(ranked, false, leastGain);
  const double best = finalists.empty() ? 1 : finalists[0]->score();
  nominees.guarded = finalistsOf(ranked, true, best * leastGain);
  const double guarded = nominees.guarded.empty() ? best : nominees.guarded[0]->score();
  for (Candidate *candidate : ranked) {
    // A flag's advice is for those who use no lock.
    if (candidate->isAdvice() &&
        candidate->score() > std::max(parameters.adviceGain * best,
                                      candidate->fitsLock() ? 0 : parameters.runnerUp * guarded) &&
        std::ranges::none_of(nominees.advice,
                             [&](const Candidate *other) { return kindOf(*other) == kindOf(*candidate); }))
      nominees.advice.push_back(candidate);
    if (finalists.empty() && context.workloads.size() > 1 && candidate->fitsSource() &&
        candidate->peak > (nominees.tradeOff ? nominees.tradeOff->peak : parameters.adviceGain) &&
        candidate->score() < slowerBelow)
      nominees.tradeOff = candidate;
  }
  for (const Candidates *list :
       {&finalists, &std::as_const(nominees.guarded), &std::as_const(nominees.advice)})
    for (const Candidate *each : *list)
      context.goals.log(Stage::Search,
                        list == &nominees.advice ? "as advice: " : "finalist: ", nameOf(each->variant()));
  return nominees;
}

} // namespace looptune
