// `looptune tune FILE --write-lock`: the winners of one file, as entries of a lock.
#include "client/program/build/staleness.h"
#include "client/program/tuning.h"
#include "passes/formats/evidence.h"
#include "passes/formats/lock_cpus.h"
#include "passes/formats/lock_merge.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/files.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace looptune {
namespace {

/// The plugin's loops that the daemon's loop stands for. flang may have made two versions of it, and a macro
/// may have put several loops at one place.
std::vector<const ListedLoop *> listedAs(const v1::Loop &loop, const Builder &builder) {
  const std::vector<ListedLoop> &all = builder.plain().at(0).listing.loops;
  const auto depthOf = [&](const ListedLoop *each) {
    int depth = 0;
    for (; each->parent != 0; ++depth)
      each = &builder.loops().at(each->parent);
    return depth;
  };
  std::vector<const ListedLoop *> atPlace;
  const ListedLoop *named = nullptr;
  std::map<std::string, unsigned> ranks;
  for (const ListedLoop &each : all) {
    const std::string name = absl::StrCat(each.symbol, ":", ranks[each.symbol]++);
    if (!absl::StartsWith(loop.name(), each.symbol) || each.line != loop.place().line() ||
        each.column != loop.place().column())
      continue;
    atPlace.push_back(&each);
    named = name == loop.name() ? &each : named;
  }
  std::erase_if(atPlace, [&](const ListedLoop *each) {
    return named && each != named &&
           !(isFortran(each->source) && each->identity.function == named->identity.function &&
             depthOf(each) == depthOf(named));
  });
  return atPlace;
}

/// Adds the entries for one function's winners. Returns why it cannot have them, or an empty string.
std::string addEntries(const v1::FunctionReport &function, const v1::Answer &answer,
                       const v1::TuneRequest &settings, const Builder &builder, Lock &entries) {
  for (const v1::LoopReport &report : function.loops()) {
    const v1::Verdict &verdict = lockVerdictOf(report);
    if (!isFasterInLock(report))
      continue;
    if (!verdict.pragma_conflict().empty())
      return verdict.pragma_conflict();
    const std::vector<const ListedLoop *> loops = listedAs(report.loop(), builder);
    if (loops.empty())
      return isRust(builder.project().units.at(0).own.file)
                 ? "rustc leaves it to the crates that call it; tune the whole program, or mark it "
                   "#[inline(never)]"
                 : "the compiler plugin does not find its loop";
    for (const ListedLoop *loop : loops) {
      LockEntry &entry =
          entries.emplace_back(entryFor(*loop, decode(verdict.annotation().hint()), builder.root()));
      if (entry.isForRust())
        entry.handedOver = {entry.loop.file};
      entry.reassoc = verdict.classes().reassoc();
      entry.ivdep = verdict.classes().ivdep();
      entry.tolerance = entry.reassoc ? settings.tolerance() : 0;
      entry.speedup = verdict.measurement().speedup().estimate();
      entry.flags = flagsOf(*loop, builder);
      entry.measuredOn = answer.machine().cpu_model();
      for (const v1::WorkloadReport &workload : function.workloads())
        entry.tripCounts.push_back(workload.trip_counts(static_cast<int>(report.loop().id())));
    }
  }
  return "";
}

/// Why this tuning could not have found the entry's hint, and so says nothing against it; empty if it could.
std::string whyUntried(const LockEntry &entry, const v1::TuneRequest &settings) {
  if (entry.reassoc && !settings.allow().reassoc())
    return "needs --allow reassoc";
  if (entry.ivdep && !settings.allow().ivdep())
    return "needs --allow ivdep";
  return hasGuards(entry.hint) && settings.no_guards() ? "has a guard" : "";
}

/// What the tuning of one function found.
struct Finding {
  const v1::FunctionReport *function = nullptr;
  Lock winners;
};

class LockWriter {
public:
  LockWriter(const Builder &builder, const v1::TuneRequest &settings, Lock &lock)
      : builder_(builder), settings_(settings), lock_(lock) {}

  v1::LockUpdate run(const v1::Answer &answer, Words &notes) {
    std::vector<Finding> findings;
    for (const v1::FunctionReport &function : answer.functions()) {
      Finding finding{&function};
      if (const std::string refusal = addEntries(function, answer, settings_, builder_, finding.winners);
          refusal.empty())
        findings.push_back(std::move(finding));
      else
        update_.add_refusals(function.name() + ": " + refusal);
    }
    dropWithheld(findings);
    removeStale(notes);
    const Lock before = lock_;
    const CpuView view = CpuView::take(lock_, answer.machine().cpu_model(),
                                       [&](const LockEntry &each) { return nestOf(each, builder_); });
    Lock winners;
    for (const Finding &finding : findings)
      replaceEntries(finding, winners);
    update_.set_written(winners.size());
    lock_.insert(lock_.end(), winners.begin(), winners.end());
    view.restore(lock_);
    std::ranges::copy(describeLosses(before, lock_), std::back_inserter(notes));
    for (const LockEntry &entry : before)
      if (!entry.isExemption() && builder_.loopOf(entry) &&
          std::ranges::none_of(lock_, [&](const LockEntry &each) {
            return !each.isExemption() && builder_.loopOf(each) == builder_.loopOf(entry);
          }))
        update_.set_removed(update_.removed() + 1);
    return update_;
  }

private:
  /// Two functions may share a loop, and then the first one's hint stands.
  void addUnlessShared(const LockEntry &entry, Lock &entries) const {
    if (std::ranges::none_of(
            entries, [&](const LockEntry &each) { return builder_.loopOf(each) == builder_.loopOf(entry); }))
      entries.push_back(entry);
  }

  /// Where the daemon's loop stands for several, it won with the hint on those that can take it. The others
  /// get no entry.
  void leaveOthersPlain(Finding &finding, const std::map<Mark, std::string> &withheld) const {
    const auto isWithheld = [&](const ListedLoop *loop) { return withheld.contains(loop->mark); };
    for (const v1::LoopReport &report : finding.function->loops())
      if (const std::vector<const ListedLoop *> loops = listedAs(report.loop(), builder_);
          !std::ranges::all_of(loops, isWithheld))
        std::erase_if(finding.winners, [&](const LockEntry &entry) {
          const ListedLoop *loop = builder_.loopOf(entry);
          return isWithheld(loop) && std::ranges::count(loops, loop->mark, &ListedLoop::mark) > 0;
        });
  }

  /// A function whose winners the plugin would not apply keeps the entries that it has.
  void dropWithheld(std::vector<Finding> &findings) {
    Lock all;
    for (const Finding &finding : findings)
      for (const LockEntry &entry : finding.winners)
        addUnlessShared(entry, all);
    const std::map<Mark, std::string> withheld =
        all.empty() ? std::map<Mark, std::string>() : Builder::withheldIn(builder_.hinted(all));
    for (Finding &finding : findings)
      leaveOthersPlain(finding, withheld);
    std::erase_if(findings, [&](const Finding &finding) {
      const auto refused = std::ranges::find_if(finding.winners, [&](const LockEntry &each) {
        return withheld.contains(builder_.loopOf(each)->mark);
      });
      if (refused != finding.winners.end())
        update_.add_refusals(finding.function->name() + ": " + withheld.at(builder_.loopOf(*refused)->mark));
      return refused != finding.winners.end();
    });
  }

  void removeStale(Words &notes) {
    std::erase_if(lock_, [&, file = builder_.fileInLock(0)](const LockEntry &entry) {
      if (entry.loop.file != file || builder_.loopOf(entry))
        return false;
      const Standing standing = standingOf(entry, builder_);
      if (entry.isExemption())
        return standing.stale;
      if (standing.isMissed)
        notes.push_back(describeMissed(entry, standing));
      if (standing.stale) {
        notes.push_back(
            absl::StrCat(summarize(entry.hint), " at ", labelOf(entry), " is removed: ", standing.reason));
        update_.set_removed(update_.removed() + 1);
      }
      return standing.stale;
    });
  }

  /// The hints of a nest were measured together, so its entries go or stay together.
  void replaceEntries(const Finding &finding, Lock &written) {
    std::map<Mark, std::set<Mark>> tunedByNest;
    for (const v1::LoopReport &report : finding.function->loops())
      for (const ListedLoop *loop : listedAs(report.loop(), builder_))
        if (std::set<Mark> &tuned = tunedByNest[nestOf(*loop, builder_)];
            isFasterInLock(report) || report.verdict().kind() != v1::Verdict::NOT_TUNABLE)
          tuned.insert(loop->mark);
    for (const auto &[nest, tuned] : tunedByNest) {
      const auto isTuned = [&](const LockEntry &each) {
        return builder_.loopOf(each) && tuned.contains(builder_.loopOf(each)->mark);
      };
      Lock old;
      Lock winners;
      std::ranges::copy_if(lock_, std::back_inserter(old), isTuned);
      std::ranges::copy_if(finding.winners, std::back_inserter(winners), isTuned);
      if (const std::string defence = defenceOf(old, winners, finding.function->settled());
          !defence.empty()) {
        if (!winners.empty())
          update_.add_refusals(finding.function->name() + ": " + defence);
        continue;
      }
      std::erase_if(lock_, isTuned);
      for (const LockEntry &winner : winners)
        addUnlessShared(winner, written);
    }
  }

  /// Why the tuning is no evidence against a nest's entries; empty if it is.
  [[nodiscard]] std::string defenceOf(const Lock &old, const Lock &winners, bool isSettled) const {
    const double gain = winners.empty() ? 0 : std::ranges::max(winners, {}, &LockEntry::speedup).speedup;
    for (const LockEntry &entry : buildsAlike(old, winners) ? Lock() : old) {
      if (const std::string why = whyUntried(entry, settings_); !why.empty())
        return "the entry for " + entry.place + " " + why +
               ", so it was not tried again and stays; delete it to replace it";
      if (!isSettled && gain <= entry.speedup)
        return "the entry for " + entry.place + " gained more, and stays, since this search did not finish";
    }
    return "";
  }

  const Builder &builder_;
  const v1::TuneRequest &settings_;
  Lock &lock_;
  v1::LockUpdate update_;
};

} // namespace

v1::LockUpdate lockWinners(const Compilation &compilation, const v1::Answer &answer,
                           const v1::TuneRequest &settings, const fs::path &root, Lock &lock, Words *notes) {
  if (lock.empty() && std::ranges::none_of(answer.functions(), [](const v1::FunctionReport &each) {
        return std::ranges::any_of(each.loops(), isFasterInLock);
      }))
    return {};
  const ScratchFolder scratch;
  const Builder builder = Builder::start({.units = {{compilation}}, .onlyListed = true, .takesHints = true},
                                         root, scratch.path());
  Words unasked;
  return LockWriter(builder, settings, lock).run(answer, notes ? *notes : unasked);
}

} // namespace looptune
