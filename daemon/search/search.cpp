#include "daemon/search/search.h"

#include "daemon/search/parameters.h"
#include "proto/hint_codec.h"
#include "support/llvm_release.h"

#include <numeric>

namespace looptune {
namespace {

using Variants = std::vector<v1::Variant>;

constexpr const SearchParameters &parameters = searchParameters;

/// `base` with another hint, or none, on one loop. Hints stay sorted by loop, so that equal variants compare
/// equal.
v1::Variant with(const v1::Variant &base, unsigned loop, const std::optional<Hint> &hint) {
  v1::Variant variant = base;
  variant.clear_hints();
  std::map<unsigned, v1::Hint> hints;
  for (const v1::LoopHint &each : base.hints())
    hints[each.loop()] = each.hint();
  hints.erase(loop);
  if (hint)
    hints[loop] = encode(*hint);
  for (const auto &[id, encoded] : hints)
    addHint(variant, id, encoded);
  return variant;
}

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
    for (std::size_t done = 0; done < loops.size(); ++done) {
      const double rest = std::accumulate(loops.begin() + static_cast<std::ptrdiff_t>(done), loops.end(), 0.0,
                                          [&](double sum, unsigned loop) { return sum + shares[loop]; });
      climb(loops[done], Deadline(deadline_.left() *
                                  std::min(parameters.timeOverShare * shares[loops[done]] / rest, 1.0)));
    }
    std::ranges::sort(loops, std::greater(), [&](unsigned loop) { return std::pair(shares[loop], loop); });
    loops.resize(std::min(loops.size(), goals_.exhaustive ? loops.size() : parameters.loopsAdvised));
    for (const unsigned loop : loops) {
      goals_.log(Stage::Search, "loop ", loop, ": now what would need a permission, restrict or a flag");
      trials_.evaluate(adviceFor(loop), loop, deadline_.left());
    }
  }

private:
  [[nodiscard]] std::optional<Settings> settingsOn(const v1::Variant &variant, unsigned loop) const {
    const auto found = std::ranges::find(variant.hints(), loop, &v1::LoopHint::loop);
    return found == variant.hints().end() ? std::nullopt
                                          : exactSettings(decode(found->hint()), goals_.dialect);
  }

  void add(Variants &variants, const v1::Variant &base, unsigned loop,
           const std::vector<Settings> &hints) const {
    for (Settings hint : hints) {
      // Fortran has no directive for interleaving, and unrolling the vector loop comes closest.
      if (goals_.dialect == Dialect::Fortran && hint.width > 1 && hint.interleave > 2 &&
          hint.unroll == Settings::Unroll::Unset && hint.unrollCount == 0)
        hint.unrollCount = hint.interleave / 2;
      variants.push_back(with(base, loop, toHint(hint, goals_.dialect)));
    }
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

  void addJams(Variants &variants, v1::Variant base, unsigned outer, std::size_t most) const {
    const auto inner = jamPartner(outer);
    if (!inner)
      return;
    base = with(base, *inner, std::nullopt);
    if (!context_.study.can_jam())
      base.add_llvm_options(std::string("-") + release::jamOption);
    std::vector<Settings> jams = context_.spaceOf(outer).jams();
    jams.resize(std::min(jams.size(), most));
    // The vectoriser runs first, and a loop that it has split in two cannot be jammed.
    if (context_.byDefault(*inner).width() > 1) {
      if (!isSelected(*inner) || context_.written(*inner).ivdep || !base.restricted().empty() ||
          !context_.study.can_jam())
        return;
      base =
          with(base, *inner, toHint({.vectorize = Settings::Switch::Off, .interleave = 1}, goals_.dialect));
      jams.resize(std::min<std::size_t>(jams.size(), goals_.exhaustive ? most : 1));
    }
    add(variants, base, outer, jams);
  }

  [[nodiscard]] Variants neighbours(const Candidate &candidate, unsigned loop) const {
    Variants variants;
    const auto settings = settingsOn(candidate.variant(), loop);
    if (!settings)
      return variants;
    add(variants, candidate.variant(), loop, context_.spaceOf(loop).around(*settings));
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
      tries.push_back(with(base, loop, hint));
    Candidates seen = trials_.evaluate(tries, loop, deadline.left());
    for (Candidate *candidate : seen)
      candidate->trial.set_requested(true);

    Variants wave;
    for (const auto &[id, hint] : goals_.earlierWinners)
      if (id == loop)
        wave.push_back(with(base, loop, toHint(hint, goals_.dialect)));
    const Space space = context_.spaceOf(loop);
    add(wave, base, loop, space.opening());
    if (goals_.exhaustive)
      add(wave, base, loop, space.whole());
    if (context_.study.can_jam())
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
};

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
  std::vector<bool> nested(count);
  for (const wire::LoopStudy &study : context.study.loops())
    for (const unsigned child : study.children())
      nested[child] = true;
  std::vector<double> shares(count);
  for (const wire::Prepared &workload : context.workloads) {
    double total = 1;
    for (unsigned loop = 0; loop < count; ++loop)
      total += nested[loop] || context.study.loops(static_cast<int>(loop)).unrolled_early()
                   ? 0
                   : workOf(context, loop, workload, 0);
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
  Candidates &finalists = nominees.finalists;
  const double threshold = 1 + (parameters.partOfLeastGain * context.goals.minGain);
  for (Candidate *candidate : ranked) {
    const bool simpler = std::ranges::all_of(
        finalists, [&](const Candidate *other) { return candidate->demands() < other->demands(); });
    if (candidate->isAdvice() || candidate->score() < threshold ||
        (!finalists.empty() &&
         candidate->score() <
             (simpler ? parameters.simplerCloseToBest : parameters.closeToBest) * finalists[0]->score()))
      continue;
    if (finalists.size() < (simpler ? parameters.mostFinalists : parameters.closeFinalists))
      finalists.push_back(candidate);
  }
  const double best = finalists.empty() ? 1 : finalists[0]->score();
  for (Candidate *candidate : ranked) {
    if (candidate->isAdvice() && candidate->score() > parameters.adviceGain * best &&
        std::ranges::none_of(nominees.advice,
                             [&](const Candidate *other) { return kindOf(*other) == kindOf(*candidate); }))
      nominees.advice.push_back(candidate);
    if (finalists.empty() && context.workloads.size() > 1 && !candidate->isAdvice() &&
        candidate->peak > (nominees.tradeOff ? nominees.tradeOff->peak : parameters.adviceGain) &&
        candidate->score() < slowerBelow)
      nominees.tradeOff = candidate;
  }
  for (const Candidates *list : {&finalists, &nominees.advice})
    for (const Candidate *each : *list)
      context.goals.log(Stage::Search,
                        list == &finalists ? "finalist: " : "as advice: ", nameOf(each->variant()));
  return nominees;
}

} // namespace looptune
