#include "client/program/tuning.h"

#include "client/display/status.h"
#include "client/program/validate/validation.h"
#include "client/toolchain/driver.h"
#include "passes/hint/space.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/installation.h"
#include "support/timing_gate.h"

namespace looptune {
namespace {

using Origin = Option::Origin;

class Tuning {
public:
  Tuning(const Builder &builder, const std::vector<RecordedWorkload> &workloads, Lock &lock)
      : builder_(builder), workloads_(workloads), lock_(lock) {}

  void noteWorkloads() {
    for (const RecordedWorkload &workload : workloads_) {
      v1::ProgramWorkload &out = *report_.add_workloads();
      out.mutable_command()->Add(workload.command.words.begin(), workload.command.words.end());
      out.set_sampled_seconds(workload.sampledSeconds);
      out.set_recorded_seconds(workload.recordedSeconds);
      report_.mutable_notes()->Add(workload.notes.begin(), workload.notes.end());
      for (const Mark mark : workload.hot)
        candidates_.loops[mark].set_share(shareOf(mark));
    }
  }

  v1::ProgramReport run(const Client &client, const v1::TuneRequest &settings, bool comparesOutputs) {
    noteWorkloads();
    candidates_.log = traceOf({settings.trace().begin(), settings.trace().end()});
    double seconds = 0;
    for (const RecordedWorkload &workload : workloads_)
      seconds += workload.sampledSeconds;
    const Deadline deadline(settings.budget_seconds() > 0 ? settings.budget_seconds() : 120 + (60 * seconds));
    timed("replay", [&] {
      nominateByReplay(client, settings, builder_, workloads_, lock_, Deadline(deadline.left() / 2),
                       candidates_);
    });
    *report_.mutable_machine() = client.daemon().machine();
    const double minGain = settings.has_min_gain() ? settings.min_gain() : defaultMinGain;
    addGuesses();
    Lock carried = addIncumbents(settings);
    reviewProposals(builder_, minGain, candidates_);
    timed("rebuild and run the program", [&] {
      if (std::ranges::none_of(carried, &LockEntry::ivdep) &&
          std::ranges::all_of(candidates_.groups, [](const Group &each) {
            return each.options.empty() && each.proposals.empty();
          }))
        return;
      // The wait for the gate is no part of the budget.
      const double left = deadline.left() + candidates_.waitedSeconds;
      const Descriptor pass = TimingGate::enter();
      const Deadline rest(left);
      ProgramRunner runner(workloads_, comparesOutputs);
      runner.learn(builder_.link(builder_.plain()));
      VariantBuilds variants(builder_, runner, candidates_.groups, std::move(carried));
      checkCarried(variants);
      validateInPlace(variants, minGain, rest, candidates_, report_);
      // The winners are confirmed, and must not be lost to a build that only tries advice.
      try {
        advise(variants, minGain, report_.has_speedup() ? report_.speedup().estimate() : 1, rest,
               candidates_);
      } catch (const CommandError &) {
        report_.add_notes(
            "no advice is given, since a copy of the program that followed some failed to build or run");
      }
      runner.leavePlainOutputs();
    });
    noteCompilations();
    conclude();
    return report_;
  }

private:
  void timed(const char *phase, const std::function<void()> &work) {
    const Stopwatch stopwatch;
    work();
    addPhase(report_, phase, stopwatch.seconds());
  }

  /// A loop that is not hot has no recording, so only the outputs can show that its ivdep no longer holds.
  void checkCarried(VariantBuilds &variants) {
    const std::string difference = std::ranges::any_of(variants.carried, &LockEntry::ivdep)
                                       ? variants.runner.differenceIn(variants.buildOf({}, false))
                                       : "";
    std::erase_if(variants.carried, [&](const LockEntry &entry) {
      if (difference.empty() || !entry.ivdep)
        return false;
      noteRemoval(entry, "with the ivdep entries of the loops that are not hot, " + difference);
      std::erase_if(lock_,
                    [&](const LockEntry &each) { return builder_.loopOf(each) == builder_.loopOf(entry); });
      report_.mutable_lock()->set_kept(report_.lock().kept() - 1);
      return true;
    });
  }

  void noteCompilations() {
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit) {
      const Compilation &compilation = builder_.project().units[unit].compilation;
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

  /// The share of a run that `seconds` picks from its profile, averaged over the workloads.
  [[nodiscard]] double meanShare(const std::function<double(const Profile &)> &seconds) const {
    double share = 0;
    for (const RecordedWorkload &workload : workloads_)
      share += workload.profile.total() > 0 ? seconds(workload.profile) / workload.profile.total() : 0;
    return share / static_cast<double>(workloads_.size());
  }

  [[nodiscard]] double shareOf(Mark mark) const {
    return meanShare(
        [&](const Profile &profile) { return profile.own.contains(mark) ? profile.own.at(mark) : 0; });
  }

  Group &groupOf(Mark mark) {
    const auto found = std::ranges::find_if(candidates_.groups,
                                            [&](const Group &each) { return each.marks.contains(mark); });
    return found == candidates_.groups.end() ? candidates_.groups.emplace_back(Group{{mark}}) : *found;
  }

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
      if (!listed.isOptimized() || !listed.innermost || listed.written || loop.share() < leastShare)
        continue;
      // A fully unrolled loop merges with the code around it, which a replay lacks, so it gets guesses too.
      Group &group = groupOf(mark);
      const bool replayFallsShort = loop.method() == v1::HotLoop::REPLAYED
                                        ? group.unfaithful.contains(mark)
                                        : !candidates_.optimizedAway.contains(mark);
      if (listed.fullyUnrolled || replayFallsShort)
        for (const Settings &guess :
             Space{{.width = listed.width, .unroll = listed.unroll, .fullyUnrolled = listed.fullyUnrolled}}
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
        if (standing.stale)
          noteRemoval(entry, standing.reason);
        return standing.stale;
      }
      entry.place = entryFor(*loop, {}, builder_.root()).place;
      if (const auto objection = candidates_.objections.find(loop->mark);
          objection != candidates_.objections.end()) {
        noteRemoval(entry, objection->second);
        return true;
      }
      if (entry.reassoc && settings.has_tolerance())
        entry.tolerance = settings.tolerance();
      const bool isJudged = candidates_.loops.contains(loop->mark) ||
                            std::ranges::any_of(candidates_.groups, [&](const Group &each) {
                              return each.marks.contains(loop->mark);
                            });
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
      std::vector<Option> &options = groupOf(mark).options;
      if (options.empty() || options[0].origin != Origin::Lock)
        options.insert(options.begin(), {Origin::Lock});
      options[0].hints[mark] = entry;
      if (v1::HotLoop &loop = candidates_.loops[mark];
          (entry.reassoc || entry.ivdep) && loop.method() != v1::HotLoop::REPLAYED)
        loop.add_notes(
            "its entry is not exact, and with no replay only the program's outputs could check it");
    }
    const auto sameHint = [](const auto &left, const auto &right) {
      return left.first == right.first && left.second.hint == right.second.hint;
    };
    for (Group &group : candidates_.groups)
      for (std::size_t rank = group.options.size(); rank-- > 1;)
        if (std::ranges::equal(group.options[0].hints, group.options[rank].hints, sameHint)) {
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

  void addToLock(const Group &group, const Option &winner) {
    for (auto [mark, entry] : winner.hints) {
      v1::HotLoop &loop = candidates_.loops[mark];
      loop.set_kind(v1::Verdict::FASTER);
      loop.clear_reason();
      *loop.mutable_annotation() = annotate(entry.hint);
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
        entry.speedup = group.inPlace ? group.inPlace->estimate : report_.speedup().estimate();
        entry.tripCounts.assign(loop.trip_counts().begin(), loop.trip_counts().end());
        entry.measuredOn = cpuModel();
      }
      lock_.push_back(std::move(entry));
    }
  }

  void noteOutcome(const Group &group) {
    for (const Option &option : group.options)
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
      if (candidates_.loops.contains(mark))
        candidates_.loops[mark].set_reason("its nest has a hint at " +
                                           group.winner->hints.begin()->second.place);
    addToLock(group, *group.winner);
  }

  void conclude() {
    for (const Group &group : candidates_.groups)
      noteOutcome(group);
    for (const auto &[mark, entry] : judged_) {
      const Group &group = groupOf(mark);
      noteRemoval(entry, group.winner ? nameOf(*group.winner) + " takes its place"
                                      : candidates_.loops[mark].reason());
    }
    std::map<v1::HotLoop::Method, double> shares;
    std::vector<std::pair<double, const v1::HotLoop *>> ranked;
    for (auto &[mark, loop] : candidates_.loops) {
      const ListedLoop &listed = builder_.loops().at(mark);
      loop.set_function(listed.name);
      *loop.mutable_place() = placeOf(listed);
      loop.set_share(shareOf(mark));
      if (loop.method() == v1::HotLoop::METHOD_UNSPECIFIED) {
        loop.set_method(v1::HotLoop::REFUSED);
        loop.set_kind(v1::Verdict::NOT_TUNABLE);
        loop.set_reason(loop.obstacle());
      } else if (loop.kind() != v1::Verdict::FASTER) {
        loop.set_kind(v1::Verdict::KEEP_DEFAULT);
      }
      shares[loop.method()] += loop.share();
      double nest = 0;
      for (const Mark each : groupOf(mark).marks)
        nest += shareOf(each);
      ranked.emplace_back(nest, &loop);
    }
    // The loops of a nest stay together.
    std::ranges::sort(ranked, std::greater(),
                      [](const auto &each) { return std::pair(each.first, each.second->share()); });
    for (const auto &[share, loop] : ranked)
      *report_.add_loops() = *loop;

    v1::Coverage &coverage = *report_.mutable_coverage();
    coverage.set_replayed(shares[v1::HotLoop::REPLAYED]);
    coverage.set_rebuilt(shares[v1::HotLoop::REBUILT]);
    coverage.set_refused(shares[v1::HotLoop::REFUSED]);
    coverage.set_outside_loops(meanShare(&Profile::outsideLoops));
    coverage.set_foreign(meanShare(&Profile::foreign));
    coverage.set_minor(meanShare([&](const Profile &profile) {
      double seconds = 0;
      for (const auto &[mark, own] : profile.own)
        seconds += candidates_.loops.contains(mark) ? 0 : own;
      return seconds;
    }));
  }

  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
  Lock &lock_;
  Candidates candidates_;
  /// The lock's entries for hot loops. One that wins again leaves this map, and the rest are removed.
  std::map<Mark, LockEntry> judged_;
  v1::ProgramReport report_;
};

} // namespace

v1::ProgramReport tuneProgram(const Client &client, const v1::TuneRequest &settings, bool comparesOutputs,
                              const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                              Lock &lock) {
  return Tuning(builder, workloads, lock).run(client, settings, comparesOutputs);
}

} // namespace looptune
