#include "daemon/search/search.h"

#include "daemon/search/moves/guards.h"
#include "daemon/search/moves/llvm_hints.h"
#include "daemon/search/moves/seeds.h"
#include "daemon/session/budget.h"
#include "passes/hint/candidates.h"
#include "proto/hint_codec.h"

namespace looptune {
namespace {

/// The best variant of some class so far. At first it is the default.
struct Best {
  Best() = default;
  explicit Best(const Candidate &candidate)
      : candidate(&candidate), variant(candidate.variant()), score(candidate.score()) {}

  const Candidate *candidate = nullptr;
  v1::Variant variant;
  double score = 1;
};

class Search {
public:
  /// With `slices`, no climb may take all the time.
  Search(const TuningContext &context, Trials &trials, std::vector<unsigned> loops, double reserved,
         bool slices)
      : context_(context), goals_(context.goals), trials_(trials), shares_(workShares(context)),
        loops_(std::move(loops)),
        roots_(goals_.guards ? nestRoots(context, loops_) : std::vector<unsigned>()),
        budget_(context.deadline, reserved,
                slices ? (goals_.policy.nestWeight * shareOf(roots_)) + (2 * shareOf(loops_)) : 0) {}

  void run() {
    // Innermost loops come first, and among them the busiest.
    std::ranges::sort(loops_, std::greater(), [&](unsigned loop) {
      return std::tuple(context_.model(loop).innermost(), shares_[loop], loop);
    });
    scheduleNests();
    joinSiblings();
    askPolly();
    for (const unsigned loop : loops_) {
      LlvmHints move(context_, loop, plain_.variant, seedsOfLoop(context_, plain_.variant, loop));
      improve(plain_, move, budget_.take(shares_[loop]));
    }
    if (goals_.guards) {
      const Best guarded = searchGuards();
      graftSchedules(guarded.score > plain_.score ? guarded : plain_);
      limitTradeOffs();
    }
    seekAdvice();
  }

private:
  [[nodiscard]] double shareOf(const std::vector<unsigned> &loops) const {
    double sum = 0;
    for (const unsigned loop : loops)
      sum += shares_[loop];
    return sum;
  }

  [[nodiscard]] std::vector<unsigned> busiestFirst(std::vector<unsigned> loops) const {
    std::ranges::sort(loops, std::greater(), [&](unsigned loop) { return std::pair(shares_[loop], loop); });
    return loops;
  }

  /// Returns the move's best candidate that is no advice, or null.
  const Candidate *climb(Move &move, double toBeat, const Deadline &deadline) {
    Candidates seen;
    Variants wave = move.opening();
    double top = 0;
    for (int number = 0; number < goals_.policy.mostWaves && (number == 0 || !wave.empty()); ++number) {
      for (Candidate *candidate : trials_.evaluate(wave, move.loop(), deadline.left())) {
        if (std::ranges::count(goals_.tries, hintOn(candidate->variant(), move.loop())) > 0)
          candidate->trial.set_requested(true);
        if (candidate->measured() && !candidate->isAdvice() && std::ranges::count(seen, candidate) == 0) {
          seen.push_back(candidate);
          move.learn(*candidate, candidate->score() / toBeat);
        }
      }
      std::ranges::sort(seen, std::greater(), [&](const Candidate *each) { return move.prospectOf(*each); });
      const double best = seen.empty() ? 0 : seen[0]->score();
      // After the opening, look around the two best; later, only where it rose.
      wave = number == 0 ? move.secondOpening(best / toBeat) : Variants();
      for (std::size_t rank = 0; rank < std::min<std::size_t>(seen.size(), number == 0 ? 2 : 1); ++rank)
        if (const double score = seen[rank]->score();
            score > std::max(top * goals_.policy.leastRise,
                             rank == 0
                                 ? 0
                                 : std::max(best * goals_.policy.runnerUp, toBeat * goals_.policy.leastRise)))
          std::ranges::copy(move.around(*seen[rank], score / toBeat), std::back_inserter(wave));
      top = best;
      if (!seen.empty())
        goals_.log(Stage::Search, "loop ", move.loop(), ": after wave ", number, " the best has ", top,
                   " against ", toBeat);
    }
    return seen.empty() ? nullptr : seen[0];
  }

  /// Returns whether the move has beaten the best by the least gain.
  bool improve(Best &best, Move &move, const Deadline &deadline) {
    const Candidate *found = climb(move, best.score, deadline);
    const bool gains = found && found->score() > best.score * (1 + goals_.minGain);
    if (gains)
      best = Best(*found);
    return gains;
  }

  /// Returns the best of the variants and `best`.
  Best bestOf(const Best &best, unsigned loop, Variants variants, double seconds) {
    Try move(context_, loop, std::move(variants));
    const Candidate *found = climb(move, best.score, Deadline(seconds));
    return found && found->score() > best.score ? Best(*found) : best;
  }

  void scheduleNests() {
    for (const unsigned root : busiestFirst(roots_)) {
      const Deadline deadline = budget_.take(goals_.policy.nestWeight * shares_[root]);
      const Best before = scheduled_;
      Schedules move(context_, root, with(before.variant, root, toHint(generalGuardsOf(context_, root))),
                     seedsOfNest(context_, before.variant, root, scheduledRoots_));
      if (!improve(scheduled_, move, deadline))
        continue;
      scheduledRoots_.push_back(root);
      // Where inner loops are as short as a filter's taps, a copy for the counts that were seen unrolls them.
      if (const Best special =
              bestOf(scheduled_, root, withValues(context_, scheduled_.variant, root), deadline.left());
          special.score > scheduled_.score * goals_.policy.clearGain) {
        Settings guards = generalGuardsOf(context_, root);
        guards.values = guardsOn(special.variant, root).values;
        Schedules again(context_, root, with(before.variant, root, toHint(guards)));
        scheduled_ = bestOf(special, root, again.around(*special.candidate, 1), deadline.left());
      }
      if (scheduled_.score > before.score * goals_.policy.decisiveGain)
        decided_.merge(nestOf(context_, root));
    }
  }

  void joinSiblings() {
    std::set<unsigned> joined;
    for (const unsigned first : std::set(loops_.begin(), loops_.end()))
      // Fewer loops are tried only if more have no plan.
      for (unsigned count = goals_.guards ? mostSiblings : 0;
           count > 1 && !joined.contains(first) && !decided_.contains(first); --count) {
        const std::optional<v1::Variant> base = withSiblings(context_, scheduled_.variant, first, count);
        if (!base)
          continue;
        Schedules move(context_, first, *base);
        if (move.bestOfEachShape().empty())
          continue;
        joined.merge(regionOf(context_, *base, first));
        if (improve(scheduled_, move, Deadline(budget_.left() / 2)))
          keepScheduled(first);
      }
  }

  /// The loop's schedule has taken the place of any others in its region or around it.
  void keepScheduled(unsigned loop) {
    std::erase_if(scheduledRoots_, [&](unsigned root) {
      return regionOf(context_, scheduled_.variant, loop).contains(root) ||
             hintOn(scheduled_.variant, root).empty();
    });
    scheduledRoots_.push_back(loop);
  }

  /// Polly may fuse or skew where no other hint applies, as in a loop over time.
  void askPolly() {
    std::vector<unsigned> loops;
    std::ranges::copy_if(loops_, std::back_inserter(loops), [&](unsigned loop) {
      return goals_.guards && context_.model(loop).may_be_rescheduled();
    });
    for (const unsigned loop : busiestFirst(outermostOf(context_, loops))) {
      Try move(context_, loop,
               withPolly(context_, scheduled_.variant, loop, std::ranges::count(roots_, loop) == 0));
      if (!decided_.contains(loop) && improve(scheduled_, move, Deadline(budget_.left() / 2)))
        keepScheduled(loop);
    }
  }

  /// Gives the loop its best guards, if they beat those that the loops around it and inside it have.
  void chooseGuards(Best &best, unsigned loop) {
    // One test for a whole nest stays cheap when inner loops are short, so the outer guard wins a near tie.
    constexpr double outerBonus = 1.04;
    v1::Variant base = best.variant;
    double toBeat = best.score * (1 + goals_.minGain);
    for (const v1::LoopHint &each : best.variant.hints())
      if (const bool inside = nestOf(context_, loop).contains(each.loop());
          inside || nestOf(context_, each.loop()).contains(loop)) {
        toBeat = Guards(context_, each.loop(), {}).prospectOf(*best.candidate) *
                 (inside ? 1 / outerBonus : outerBonus);
        base = with(base, each.loop(), std::nullopt);
      }
    Guards move(context_, loop, base);
    if (const Candidate *found = climb(move, toBeat, Deadline(budget_.left()));
        found && move.prospectOf(*found) > toBeat)
      best = Best(*found);
  }

  Best searchGuards() {
    Best best;
    for (const unsigned loop : loops_)
      // A known count can do more than any schedule, as where it lets LLVM unroll the channels of a pixel.
      if (!decided_.contains(loop) || !goals_.tries.empty() || !withValues(context_, {}, loop).empty())
        chooseGuards(best, loop);
    if (!best.candidate)
      return best;
    // Hints stay where no guard replaces them, and so do those that keep a loop from being unrolled early.
    v1::Variant start = best.variant;
    for (const v1::LoopHint &each : plain_.variant.hints())
      if (guardsOn(best.variant, each.loop()) == Settings{} &&
          !guardAround(context_, best.variant, each.loop()))
        start = with(start, each.loop(), decode(each.hint()));
    best = bestOf(best, best.candidate->trial.loop(), {start}, budget_.left());

    wire::Job job = jobOf(best.variant, wire::Job::QUICK);
    job.set_with_copies(true);
    const wire::Built copies = context_.build({job}, budget_.left()).at(0);
    if (copies.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
      trials_.noteCutShort();
    goals_.log(Stage::Search, "now LLVM's hints in the copies of ", nameOf(best.variant));
    for (const unsigned loop : loops_) {
      const Deadline deadline = budget_.take(shares_[loop]);
      if (copies.trial().outcome() != v1::Trial::MEASURED || !copies.copies().contains(loop) ||
          (decided_.contains(loop) && best.score * goals_.policy.decisiveGain < scheduled_.score))
        continue;
      const std::optional<Settings> plain = settingsOn(plain_.variant, loop, goals_.dialect);
      LlvmHints move(context_, loop, best.variant,
                     plain ? Variants{withInCopy(context_, best.variant, loop, *plain)} : Variants(),
                     &copies);
      improve(best, move, deadline);
    }
    return best;
  }

  /// Tries each nest's schedule in place of the hints that `best` has there.
  void graftSchedules(Best best) {
    for (const unsigned root : scheduledRoots_) {
      // A guard around the nest would have to enclose its hints, so it goes too.
      const std::set<unsigned> region = regionOf(context_, scheduled_.variant, root);
      v1::Variant variant = without(
          withoutNest(context_, best.variant, guardAround(context_, best.variant, root).value_or(root)),
          region);
      for (const v1::LoopHint &each : scheduled_.variant.hints())
        if (region.contains(each.loop()))
          variant = with(variant, each.loop(), decode(each.hint()));
      best = bestOf(best, root, {variant}, budget_.left());
    }
  }

  void limitTradeOffs() {
    constexpr std::size_t mostLimited = 2;
    Candidates mixed;
    for (Candidate &candidate : trials_.all())
      if (candidate.measured() && !candidate.isAdvice() && candidate.peak > goals_.policy.adviceGain &&
          std::ranges::any_of(candidate.byWorkload, [](double speedup) { return speedup < slowerBelow; }))
        mixed.push_back(&candidate);
    std::ranges::sort(mixed, std::greater(), &Candidate::peak);
    mixed.resize(std::min(mixed.size(), mostLimited));
    for (const Candidate *candidate : mixed)
      trials_.evaluate(withTripTest(context_, *candidate), candidate->trial.loop(), budget_.left());
  }

  void seekAdvice() {
    constexpr std::size_t loopsAdvised = 3;
    std::vector<unsigned> loops = busiestFirst(loops_);
    loops.resize(std::min(loops.size(), goals_.exhaustive ? loops.size() : loopsAdvised));
    for (const unsigned loop : loops) {
      goals_.log(Stage::Search, "loop ", loop, ": now what would need a permission, restrict or a flag");
      trials_.evaluate(LlvmHints(context_, loop, plain_.variant, {}).advice(), loop, budget_.left());
    }
  }

  const TuningContext &context_;
  const Goals &goals_;
  Trials &trials_;
  std::vector<double> shares_;
  std::vector<unsigned> loops_;
  /// The outermost loops that can have nest hints.
  std::vector<unsigned> roots_;
  Budget budget_;
  /// With LLVM's hints alone, and with nest hints alone.
  Best plain_;
  Best scheduled_;
  std::vector<unsigned> scheduledRoots_;
  /// The loops of the nests whose schedules gain decisively.
  std::set<unsigned> decided_;
};

} // namespace

Nominees nominate(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                  double reserved) {
  Nominees nominees;
  // Each pass goes on where the one before had no time, since the trials that it knows cost nothing.
  for (const auto &[slices, keepsReserve] :
       {std::pair(true, true), std::pair(false, true), std::pair(false, false)}) {
    if (!keepsReserve && !(nominees.finalists.empty() && nominees.guarded.empty() && nominees.advice.empty()))
      break;
    trials.forgetCutShort();
    Search(context, trials, loops, keepsReserve ? reserved : 0, slices).run();
    nominees = nomineesOf(context, trials);
    if (!trials.cutShort())
      break;
  }
  for (const Candidates *list : {&nominees.finalists, &nominees.guarded, &nominees.advice})
    for (const Candidate *each : *list)
      context.goals.log(Stage::Search,
                        list == &nominees.advice ? "as advice: " : "finalist: ", nameOf(each->variant()));
  return nominees;
}

} // namespace looptune
