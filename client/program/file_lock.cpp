// `looptune tune FILE --write-lock`: the winners of one file, as entries of a lock.
#include "client/program/tuning.h"
#include "passes/formats/lock_merge.h"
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
    const std::string name = absl::StrCat(each.identity.function, ":", ranks[each.identity.function]++);
    if (!absl::StartsWith(loop.name(), each.identity.function) || each.line != loop.place().line() ||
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
      return "the compiler plugin does not find its loop";
    for (const ListedLoop *loop : loops) {
      LockEntry &entry =
          entries.emplace_back(entryFor(*loop, decode(verdict.annotation().hint()), builder.root()));
      entry.reassoc = verdict.classes().reassoc();
      entry.ivdep = verdict.classes().ivdep();
      entry.tolerance = entry.reassoc ? settings.tolerance() : 0;
      entry.speedup = verdict.measurement().speedup().estimate();
      entry.measuredOn = answer.machine().cpu_model();
      for (const v1::WorkloadReport &workload : function.workloads())
        entry.tripCounts.push_back(workload.trip_counts(static_cast<int>(report.loop().id())));
    }
  }
  return "";
}

} // namespace

v1::LockUpdate lockWinners(const Compilation &compilation, const v1::Answer &answer,
                           const v1::TuneRequest &settings, const fs::path &root, Lock &lock) {
  const ScratchFolder scratch;
  const Project project{.units = {{compilation}}, .onlyListed = true};
  const Builder builder = Builder::start(project, root, scratch.path());
  v1::LockUpdate update;
  std::map<std::string, Lock> byFunction;
  Lock all;
  std::set<const ListedLoop *> judged;
  for (const v1::FunctionReport &function : answer.functions()) {
    Lock entries;
    if (const std::string refusal = addEntries(function, answer, settings, builder, entries);
        !refusal.empty())
      update.add_refusals(function.name() + ": " + refusal);
    else
      std::ranges::copy(byFunction[function.name() + " " + function.linkage_name()] = entries,
                        std::back_inserter(all));
    // A search that was cut short, or too noisy, is no evidence against an entry.
    for (const v1::LoopReport &report : function.loops())
      for (const ListedLoop *loop : function.settled() || !entries.empty()
                                        ? listedAs(report.loop(), builder)
                                        : std::vector<const ListedLoop *>())
        judged.insert(&builder.loops().at(loop->mark));
  }
  // Two functions may share a loop, and then the first one's hint stands.
  std::set<const ListedLoop *> taken;
  std::erase_if(all, [&](const LockEntry &entry) { return !taken.insert(builder.loopOf(entry)).second; });

  const std::map<Mark, std::string> withheld =
      all.empty() ? std::map<Mark, std::string>() : Builder::withheldIn(builder.hinted(all));
  for (const auto &[name, entries] : byFunction) {
    const auto refused = std::ranges::find_if(
        entries, [&](const LockEntry &each) { return withheld.contains(builder.loopOf(each)->mark); });
    if (refused == entries.end())
      continue;
    update.add_refusals(name.substr(0, name.rfind(' ')) + ": " + withheld.at(builder.loopOf(*refused)->mark));
    std::erase_if(all, [&](const LockEntry &entry) {
      return std::ranges::count(entries, entry.loop, &LockEntry::loop) > 0;
    });
  }

  const std::string file = pathInLock(compilation.file, root);
  const Lock others = takeOtherCpus(lock, answer.machine().cpu_model());
  std::erase_if(lock, [&](const LockEntry &entry) {
    const ListedLoop *loop = builder.loopOf(entry);
    const bool goes =
        loop ? judged.contains(loop) : entry.loop.file == file && standingOf(entry, builder).stale;
    if (goes &&
        std::ranges::none_of(all, [&](const LockEntry &each) { return builder.loopOf(each) == loop; }))
      update.set_removed(update.removed() + 1);
    return goes;
  });
  update.set_written(all.size());
  lock.insert(lock.end(), all.begin(), all.end());
  restoreOtherCpus(lock, others);
  return update;
}

} // namespace looptune
