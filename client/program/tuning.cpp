#include "client/program/tuning.h"

#include "client/display/status.h"
#include "client/program/build/staleness.h"
#include "client/program/last_tuning.h"
#include "client/program/validate/validation.h"
#include "client/toolchain/driver.h"
#include "passes/formats/lock_cpus.h"
#include "passes/hint/shape_plan.h"
#include "passes/hint/space.h"
#include "passes/hint/spelling.h"
#include "passes/source/symbols/symbol_name.h"
#include "proto/hint_codec.h"
#include "proto/reasons.h"
#include "proto/verdicts.h"
#include "support/installation.h"
#include "support/timing_gate.h"

namespace looptune {
namespace {

using Origin = Option::Origin;

/// The rest of the budget is set aside for the races in the real program.
constexpr double partForReplay = 0.35;

class Tuning {
public:
  Tuning(const Builder &builder, const std::vector<RecordedWorkload> &workloads, Lock &lock)
      : builder_(builder), workloads_(workloads), lock_(lock) {}

  void noteWorkloads(const std::set<Mark> &selected) {
    for (const RecordedWorkload &workload : workloads_) {
      v1::ProgramWorkload &out = *report_.add_workloads();
      out.mutable_command()->Add(workload.command.words.begin(), workload.command.words.end());
      out.set_sampled_seconds(workload.sampledSeconds);
      out.set_recorded_seconds(workload.recordedSeconds);
      out.set_threads(workload.profile.threads);
      out.set_ranks(workload.profile.ranks);
      report_.mutable_notes()->Add(workload.notes.begin(), workload.notes.end());
      for (const Mark mark : workload.hot)
        if (selected.contains(mark))
          candidates_.loops[mark].set_share(shareOf(mark));
        else
          candidates_.untried.insert(mark);
    }
  }

  v1::ProgramReport run(const Client &client, const ProgramSettings &all) {
    const v1::TuneRequest &settings = all.request;
    const LastTuning last(all, builder_, workloads_);
    std::set<Mark> settled = last.unchangedLoops(lock_);
    noteWorkloads(withoutUnchanged(selectLoops(all.places, builder_, workloads_), settled));
    tunesAll_ = all.places.empty() && candidates_.untried.empty();
    view_ = CpuView::take(lock_, cpuModel(), [&](const LockEntry &each) { return nestOf(each, builder_); });
    candidates_.log = traceOf({settings.trace().begin(), settings.trace().end()});
    const Deadline deadline(budgetFor(settings, workloads_));
    timed("replay", [&] {
      nominateByReplay(client, settings, builder_, workloads_, lock_,
                       Deadline(deadline.left() * partForReplay), candidates_);
    });
    *report_.mutable_machine() = client.daemon().machine();
    const double minGain = settings.has_min_gain() ? settings.min_gain() : defaultMinGain;
    addGuesses();
    Lock carried = addIncumbents(settings);
    reviewProposals(builder_, minGain, candidates_);
    timed("rebuild and run the program", [&] {
      if (!builder_.hasOtherCompiler() && !hasCandidates(all, carried))
        return;
      // The wait for the gate is no part of the budget.
      const double left = deadline.left() + candidates_.waitedSeconds;
      const Descriptor pass = TimingGate::enter();
      validate(all, std::move(carried), minGain, Deadline(left));
    });
    noteCompilations();
    conclude();
    // How a crate gets its hints is nothing that its author has to choose.
    if (builder_.handsOverOnlyCrates())
      report_.clear_hand_over();
    restoreOtherCpus();
    for (const auto &[mark, loop] : candidates_.loops)
      if (loop.method() != v1::HotLoop::UNTRIED)
        settled.insert(mark);
    last.save(lock_, settled);
    return report_;
  }

private:
  std::set<Mark> withoutUnchanged(const std::set<Mark> &selected, const std::set<Mark> &unchanged) {
    std::set<Mark> changed = selected;
    const std::size_t count = std::erase_if(changed, [&](Mark mark) { return unchanged.contains(mark); });
    if (count == 0 || changed.empty())
      return selected;
    report_.add_notes(absl::StrCat("only what changed since the last tuning was tried, and not ", count,
                                   count == 1 ? " other hot loop" : " other hot loops",
                                   "; tune again to try all"));
    return changed;
  }

  void timed(const char *phase, const std::function<void()> &work) {
    const Stopwatch stopwatch;
    work();
    addPhase(report_, phase, stopwatch.seconds());
  }

  void addWideMovesTo(Candidates &candidates, const ProgramSettings &settings, const Lock &carried,
                      const Choice &winners) const {
    if (tunesAll_)
      addWideMoves(builder_, workloads_, carried, winners, !settings.request.no_guards(), candidates);
  }

  [[nodiscard]] bool hasCandidates(const ProgramSettings &settings, const Lock &carried) const {
    Candidates wide;
    addWideMovesTo(wide, settings, carried, {});
    return !wide.groups.empty() || std::ranges::any_of(carried, &LockEntry::ivdep) ||
           std::ranges::any_of(candidates_.groups, [](const Group &each) {
             return !each.options.empty() || !each.proposals.empty();
           });
  }

  void validate(const ProgramSettings &settings, Lock carried, double minGain, const Deadline &deadline) {
    ProgramRunner runner(builder_, workloads_, settings.comparesOutputs);
    VariantBuilds variants(builder_, runner, candidates_.groups, std::move(carried));
    variants.log = candidates_.log;
    if (hasCandidates(settings, variants.carried)) {
      runner.learn(builder_.link(builder_.plain()));
      checkCarried(variants);
      validateInPlace(
          variants, minGain, Deadline(deadline.left() / (builder_.hasOtherCompiler() ? 2 : 1)),
          [&](const Choice &winners) { addWideMovesTo(candidates_, settings, variants.carried, winners); },
          candidates_, report_);
    }
    const double won =
        builder_.hasOtherCompiler()
            ? handOver(variants, settings.mayHandOver || builder_.handsOverOnlyCrates(), minGain, deadline)
        : report_.has_speedup() ? report_.speedup().estimate()
                                : 1;
    noteThinOutputs(runner, report_);
    // The winners are confirmed, and must not be lost to a build that only tries advice.
    try {
      advise(variants, minGain, won, deadline, candidates_);
    } catch (const CommandError &) {
      report_.add_notes(
          "no advice is given, since a copy of the program that followed some failed to build or run");
    }
  }

  [[nodiscard]] std::set<std::size_t> unitsHandedOverBy(const Lock &entries) const {
    std::set<std::size_t> units;
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
      for (const LockEntry &entry : entries)
        if (std::ranges::count(entry.handedOver, builder_.fileInLock(unit)) > 0)
          units.insert(unit);
    return units;
  }

  /// From here on, `variants` races against the build's own compiler.
  double handOver(VariantBuilds &variants, bool allowed, double minGain, const Deadline &deadline) {
    Lock earlier;
    for (const auto &[mark, entry] : judged_)
      earlier.push_back(entry);
    // Leaving out the permission removes nothing, so the files that the lock hands over are judged again.
    const std::set<std::size_t> only = allowed ? std::set<std::size_t>() : unitsHandedOverBy(earlier);
    v1::HandOver &outcome = *report_.mutable_hand_over();
    outcome.set_allowed(allowed || !only.empty());
    for (const Unit &unit : builder_.project().units)
      if (!unit.ownCompiler.empty() && (outcome.compiler().empty() || unit.stays.empty()))
        outcome.set_compiler(unit.ownCompiler);
    variants.handedOver = unitsHandedOverBy(variants.carried);
    variants.runner.learn(builder_.link(builder_.mixed(builder_.plain(), {})));
    const double won = validateHandOver(variants, builder_, only, minGain, deadline, candidates_, report_);
    for (Group &group : candidates_.groups)
      for (Proposal &proposal : group.proposals)
        for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
          if (lists(builder_.plain()[unit].listing, proposal.mark) &&
              !builder_.project().units[unit].ownCompiler.empty() &&
              proposal.option.handedOver.insert(unit).second && proposal.option.handedOver.size() == 1 &&
              !allowed)
            proposal.action.allowsClang = true;
    return won;
  }

  /// A loop that is not hot has no recording, so only the outputs can show that its ivdep no longer holds.
  void checkCarried(VariantBuilds &variants) {
    const std::string difference = std::ranges::any_of(variants.carried, &LockEntry::ivdep)
                                       ? variants.runner.differenceIn(variants.buildOf({}, false))
                                       : "";
    std::erase_if(variants.carried, [&](const LockEntry &entry) {
      if (difference.empty() || !entry.ivdep)
        return false;
      noteUnsafe(entry, "with the ivdep entries of the loops that are not hot, " + difference);
      std::erase_if(lock_,
                    [&](const LockEntry &each) { return builder_.loopOf(each) == builder_.loopOf(entry); });
      report_.mutable_lock()->set_kept(report_.lock().kept() - 1);
      return true;
    });
  }

  void noteCompilations() {
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit) {
      const Unit &built = builder_.project().units[unit];
      const Compilation &compilation = built.ownCompiler.empty() ? built.compilation : built.own;
      const auto isHere = [&](const auto &each) { return lists(builder_.plain()[unit].listing, each.first); };
      const auto isSame = [&](const v1::Compilation &known) {
        return known.compiler() == compilation.compiler &&
               std::ranges::equal(known.flags(), compilation.flags);
      };
      if ((candidates_.loops.empty() ? unit > 0 : std::ranges::none_of(candidates_.loops, isHere)) ||
          std::ranges::any_of(report_.compilations(), isSame))
        continue;
      *report_.add_compilations() = encode(compilation);
    }
  }

  void noteRemoval(const LockEntry &entry, const std::string &reason) {
    v1::LockChange::Removal &removal = *report_.mutable_lock()->add_removals();
    removal.set_place(entry.place);
    removal.set_hint(summarize(entry.hint));
    removal.set_reason(reason);
    report_.mutable_lock()->set_removed(report_.lock().removals_size());
  }

  void noteUnsafe(const LockEntry &entry, const std::string &reason) {
    noteRemoval(entry, reason);
    for (const LockEntry &other : view_.dropUnsafe(entry))
      noteRemoval(other, reason);
  }

  void restoreOtherCpus() {
    view_.restore(lock_);
    for (const auto &[mark, entry] : judged_)
      if (std::ranges::any_of(lock_, [&](const LockEntry &each) {
            return buildsAlike(each, entry) && each.target == entry.target && each.llvm == entry.llvm &&
                   each.onlyOn != modelIn(cpuModel());
          }))
        report_.add_notes("the entry for " + entry.place +
                          " is removed only for this CPU, and stays for others");
  }

  [[nodiscard]] double shareOf(Mark mark) const { return looptune::shareOf(mark, workloads_); }
  Group &groupOf(Mark mark) { return candidates_.groups[candidates_.groupOf(mark)]; }

  void addGuesses() {
    // A loop with a smaller share of the run gets too few samples to show a gain.
    constexpr double leastShare = 0.02;
    std::vector<Mark> marks;
    for (const auto &[mark, loop] : candidates_.loops)
      marks.push_back(mark);
    std::ranges::sort(marks, std::greater(), [&](Mark mark) { return shareOf(mark); });
    for (const Mark mark : marks) {
      v1::HotLoop &loop = candidates_.loops[mark];
      const ListedLoop &listed = builder_.loops().at(mark);
      if (!listed.isOptimized())
        loop.set_obstacle("it is compiled without optimisation, and then hints do nothing");
      // All of an assignment's time is in flang's runtime, which no replay can take along.
      if (listed.isOptimized() && listed.identity.function.ends_with(sectionMark) &&
          shareOf(mark) >= leastShare) {
        groupOf(mark).options.push_back(
            {Origin::Guess, {{mark, entryFor(listed, toHint({.inlines = true}), builder_.root())}}});
        continue;
      }
      if (!listed.isOptimized() || listed.written || ownShareOf(mark, workloads_) < leastShare ||
          (!listed.innermost && loop.method() == v1::HotLoop::REPLAYED))
        continue;
      // A fully unrolled loop merges with the code around it, which a replay lacks, so it gets guesses too.
      Group &group = groupOf(mark);
      const bool replayFallsShort = loop.method() == v1::HotLoop::REPLAYED
                                        ? group.unfaithful.contains(mark)
                                        : !candidates_.optimizedAway.contains(mark);
      if (listed.fullyUnrolled || replayFallsShort)
        for (const Settings &guess : Space{{.innermost = listed.innermost,
                                            .width = listed.width,
                                            .unroll = listed.unroll,
                                            .fullyUnrolled = listed.fullyUnrolled}}
                                         .guesses())
          group.options.push_back(
              {Origin::Guess,
               {{mark,
                 entryFor(listed, toHint(guess, isFortran(listed.source) ? Dialect::Fortran : Dialect::Clang),
                          builder_.root())}}});
    }
  }

  /// Takes the entries for this build out of the lock. Returns those of loops that are not hot now.
  Lock addIncumbents(const v1::TuneRequest &settings) {
    const v1::Classes &allow = settings.allow();
    Lock carried;
    std::erase_if(lock_, [&](LockEntry &entry) {
      const ListedLoop *loop = builder_.loopOf(entry);
      if (!loop) {
        const Standing standing = standingOf(entry, builder_);
        if (entry.isExemption())
          return standing.stale;
        if (standing.stale)
          noteRemoval(entry, standing.reason);
        else if (standing.isMissed)
          report_.add_notes(describeMissed(entry, standing));
        return standing.stale;
      }
      entry.place = entryFor(*loop, {}, builder_.root()).place;
      if (const auto objection = candidates_.objections.find(loop->mark);
          objection != candidates_.objections.end()) {
        noteUnsafe(entry, objection->second);
        return true;
      }
      if (entry.reassoc && settings.has_tolerance())
        entry.tolerance = settings.tolerance();
      const bool isJudged = candidates_.loops.contains(loop->mark) ||
                            std::ranges::any_of(candidates_.groups, [&](const Group &each) {
                              return each.marks.contains(loop->mark);
                            });
      // An inline function may have an entry from each of several files, and a build applies the first.
      if (judged_.contains(loop->mark)) {
        noteRemoval(entry, "its loop has another entry");
        return true;
      }
      (isJudged ? judged_[loop->mark] : carried.emplace_back()) = entry;
      return isJudged;
    });
    const auto isAllowed = [&](const LockEntry &each) {
      return (!each.reassoc || allow.reassoc()) && (!each.ivdep || allow.ivdep());
    };
    for (const LockEntry &entry : carried)
      if (!isAllowed(entry))
        report_.add_notes("the entry for " + entry.place +
                          " is not exact, and stays because its loop is not hot now");
    for (const auto &[mark, entry] : judged_) {
      if (entry.onlyHandsOver())
        continue;
      std::vector<Option> &options = groupOf(mark).options;
      if (options.empty() || options[0].origin != Origin::Lock)
        options.insert(options.begin(), {Origin::Lock});
      options[0].hints[mark] = entry;
      if (v1::HotLoop &loop = candidates_.loops[mark];
          (entry.reassoc || entry.ivdep) && loop.method() != v1::HotLoop::REPLAYED)
        loop.add_notes(
            "its entry is not exact, and with no replay only the program's outputs could check it");
    }
    for (Group &group : candidates_.groups)
      for (std::size_t rank = group.options.size(); rank-- > 1;)
        if (hasSameHints(group.options[0], group.options[rank])) {
          group.options[0].inReplay = group.options[rank].inReplay;
          group.options[0].guards = group.options[rank].guards;
          group.options.erase(group.options.begin() + static_cast<std::ptrdiff_t>(rank));
        }
    // Only the first few options are kept, since each costs a build.
    for (Group &group : candidates_.groups)
      group.options.resize(std::min<std::size_t>(
          group.options.size(), !group.options.empty() && group.options[0].origin == Origin::Lock ? 3 : 2));
    report_.mutable_lock()->set_kept(carried.size());
    return carried;
  }

  /// Locks a file that gains from clang alone.
  void addHandOver(Mark mark, LockEntry entry) {
    v1::LockChange &change = *report_.mutable_lock();
    if (const auto old = judged_.find(mark);
        old != judged_.end() && old->second.onlyHandsOver() && old->second.handedOver == entry.handedOver) {
      entry = judged_.extract(old).mapped();
      change.set_kept(change.kept() + 1);
    } else {
      entry.speedup = report_.speedup().estimate();
      entry.measuredOn = cpuModel();
      entry.flags = flagsOf(builder_.loops().at(mark), builder_);
      change.set_added(change.added() + 1);
    }
    lock_.push_back(std::move(entry));
  }

  void addToLock(const Group &group, const Option &winner) {
    for (auto [mark, entry] : winner.hints) {
      v1::HotLoop &loop = candidates_.loops[mark];
      entry.handedOver.clear();
      for (const std::size_t unit : winner.handedOver)
        if (!entry.replacedCompiler().empty() &&
            std::ranges::count(entry.handedOver, builder_.fileInLock(unit)) == 0)
          entry.handedOver.push_back(builder_.fileInLock(unit));
      if (!entry.handedOver.empty() && !report_.hand_over().allowed()) {
        if (!entry.onlyHandsOver()) {
          loop.set_reason(nameOf(winner) + " beats plain clang, and needs --allow clang");
          putFirst(makeReason(reason_code::dropped, "a hint beats plain clang, and needs --allow clang"),
                   loop);
        }
        continue;
      }
      if (entry.onlyHandsOver()) {
        addHandOver(mark, std::move(entry));
        continue;
      }
      const Plans plans = Plans::in(entry.hint);
      loop.set_kind(v1::Verdict::FASTER);
      loop.clear_reason();
      loop.clear_reasons();
      *loop.mutable_annotation() = annotate(plans.general);
      loop.set_hint_for_shape(plans.forShape.empty() ? "" : summarize(plans.forShape));
      loop.mutable_classes()->set_reassoc(entry.reassoc);
      loop.mutable_classes()->set_ivdep(entry.ivdep);
      if (winner.guards.contains(mark))
        *loop.mutable_guard() = winner.guards.at(mark);
      if (winner.inReplay)
        *loop.mutable_in_replay() = *winner.inReplay;
      if (group.inPlace)
        *loop.mutable_in_place() = encode(*group.inPlace);
      loop.set_kept(winner.origin == Origin::Lock);
      v1::LockChange &change = *report_.mutable_lock();
      if (loop.kept()) {
        change.set_kept(change.kept() + 1);
        judged_.erase(mark);
      } else {
        change.set_added(change.added() + 1);
        entry.speedup = group.inPlace     ? group.inPlace->estimate
                        : group.wholeGain ? group.wholeGain->estimate
                                          : report_.speedup().estimate();
        entry.tripCounts.assign(loop.trip_counts().begin(), loop.trip_counts().end());
        entry.measuredOn = cpuModel();
        entry.flags = flagsOf(builder_.loops().at(mark), builder_);
      }
      lock_.push_back(std::move(entry));
    }
  }

  void noteOutcome(const Group &group) {
    if (!group.winner && (group.withheldGuesses == group.options.size() || group.isWideMove))
      return;
    for (const Mark mark : group.marks)
      if (!group.winner && !group.loss.empty() && candidates_.loops.contains(mark))
        putFirst(makeReason(reason_code::dropped, group.loss), candidates_.loops[mark]);
    for (const Option &option : !group.isWideMove ? group.options : std::vector{*group.winner})
      for (const auto &[mark, entry] : option.hints) {
        v1::HotLoop &loop = candidates_.loops[mark];
        if (loop.method() != v1::HotLoop::REPLAYED)
          loop.set_method(v1::HotLoop::REBUILT);
        if (!group.reason.empty())
          loop.set_reason(group.reason);
        else if (loop.reason().empty())
          loop.set_reason("no hint that was tried in the program gains");
      }
    if (!group.winner)
      return;
    for (const Mark mark : group.marks)
      if (candidates_.loops.contains(mark) && !group.winner->hints.begin()->second.onlyHandsOver())
        candidates_.loops[mark].set_reason(
            group.isWideMove ? "it was timed with other loops of its file, which have a hint"
                             : "its nest has a hint at " + group.winner->hints.begin()->second.place);
    addToLock(group, *group.winner);
  }

  void conclude() {
    for (const Group &group : candidates_.groups)
      noteOutcome(group);
    for (const auto &[mark, entry] : judged_) {
      const Group &group = candidates_.groups[candidates_.shownGroupOf(mark)];
      noteRemoval(entry, group.winner && !group.winner->hints.begin()->second.onlyHandsOver()
                             ? nameOf(*group.winner) + " takes its place"
                         : entry.onlyHandsOver() ? "its file is no longer handed over for this loop"
                                                 : candidates_.loops[mark].reason());
    }
    reportLoops(candidates_, builder_, workloads_, report_);
  }

  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
  Lock &lock_;
  CpuView view_;
  Candidates candidates_;
  bool tunesAll_ = true;
  /// The lock's entries for hot loops. One that wins again leaves this map, and the rest are removed.
  std::map<Mark, LockEntry> judged_;
  v1::ProgramReport report_;
};

} // namespace

double budgetFor(const v1::TuneRequest &settings, const std::vector<RecordedWorkload> &workloads) {
  double seconds = 0;
  for (const RecordedWorkload &workload : workloads)
    seconds += workload.sampledSeconds;
  return settings.budget_seconds() > 0 ? settings.budget_seconds() : 90 + (40 * seconds);
}

v1::ProgramReport tuneProgram(const Client &client, const ProgramSettings &settings, const Builder &builder,
                              const std::vector<RecordedWorkload> &workloads, Lock &lock) {
  return Tuning(builder, workloads, lock).run(client, settings);
}

} // namespace looptune
