#include "passes/formats/lock_merge.h"

#include "support/x86.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>

namespace looptune {
namespace {

/// One compiled function: its file, its name, its target and its LLVM.
using Function = std::tuple<std::string, std::string, std::string, std::string>;
/// The entries of one function, by the model of their CPU.
using Findings = std::map<unsigned, Lock>;

/// An entry on which several CPUs agree names them all, so that a later merge can tell them apart again.
constexpr const char *betweenCpus = "; ";

Function functionOf(const LockEntry &entry) {
  return {entry.loop.file, entry.loop.function, entry.target, entry.llvm};
}

unsigned cpuOf(const LockEntry &entry) {
  return entry.onlyOn != 0 ? entry.onlyOn : modelIn(entry.measuredOn);
}

std::map<Function, Findings> findingsIn(const Lock &lock) {
  std::map<Function, Findings> all;
  for (LockEntry entry : lock)
    for (const std::string &cpu : std::vector<std::string>(absl::StrSplit(entry.measuredOn, betweenCpus))) {
      entry.measuredOn = cpu;
      all[functionOf(entry)][cpuOf(entry)].push_back(entry);
      if (entry.onlyOn != 0)
        break;
    }
  for (auto &[function, findings] : all)
    for (auto &[cpu, entries] : findings)
      std::ranges::sort(entries, {}, &LockEntry::loop);
  return all;
}

bool buildsAlike(const Lock &one, const Lock &other) {
  return std::ranges::equal(one, other, [](const LockEntry &ours, const LockEntry &theirs) {
    return std::tie(ours.loop, ours.hint, ours.reassoc, ours.ivdep, ours.handedOver) ==
           std::tie(theirs.loop, theirs.hint, theirs.reassoc, theirs.ivdep, theirs.handedOver);
  });
}

/// What the locks made of one function's findings in the base.
Findings mergeFindings(const Findings &base, const std::vector<Findings> &changed,
                       const std::vector<unsigned> &models, std::vector<std::string> *conflicts) {
  const auto entriesOf = [](const Findings &findings, unsigned cpu) {
    return findings.contains(cpu) ? findings.at(cpu) : Lock();
  };
  Findings merged = base;
  for (std::size_t index = 0; index < changed.size(); ++index)
    for (const auto &[cpu, entries] : base)
      if (!changed[index].contains(cpu) && (std::ranges::count(models, cpu) == 0 || models[index] == cpu))
        merged.erase(cpu);
  for (auto each = changed.rbegin(); each != changed.rend(); ++each)
    for (const auto &[cpu, entries] : *each)
      if (const Lock old = entriesOf(base, cpu); !buildsAlike(entries, old)) {
        const Lock later = std::exchange(merged[cpu], entries);
        if (conflicts && !later.empty() && !buildsAlike(later, old) && !buildsAlike(later, entries))
          conflicts->push_back(later[0].place);
      }
  return merged;
}

void addEntries(const Findings &findings, bool someWantNone, Lock &lock) {
  const auto isRestricted = [](const auto &each) { return each.second[0].onlyOn != 0; };
  const auto differs = [&](const auto &each) { return !buildsAlike(each.second, findings.begin()->second); };
  const bool apart =
      someWantNone || std::ranges::any_of(findings, isRestricted) || std::ranges::any_of(findings, differs);
  std::map<LoopIdentity, std::size_t> unrestricted;
  for (const auto &[cpu, entries] : findings)
    for (LockEntry entry : entries) {
      entry.onlyOn = apart ? cpu : 0;
      if (entry.onlyOn != 0 || unrestricted.try_emplace(entry.loop, lock.size()).second)
        lock.push_back(std::move(entry));
      else if (!apart)
        lock[unrestricted[entry.loop]].measuredOn += betweenCpus + entry.measuredOn;
    }
}

} // namespace

unsigned modelIn(const std::string &cpu) {
  static const std::regex numbers(R"(\(family (\d{1,3}), model (\d{1,3})\)$)");
  std::smatch found;
  return std::regex_search(cpu, found, numbers) ? x86::modelNumber(std::stoi(found[1]), std::stoi(found[2]))
                                                : 0;
}

Lock takeOtherCpus(Lock &lock, const std::string &cpu) {
  Lock others;
  const auto isOther = [own = modelIn(cpu)](const LockEntry &each) {
    return each.onlyOn != 0 && each.onlyOn != own;
  };
  std::ranges::copy_if(lock, std::back_inserter(others), isOther);
  std::erase_if(lock, isOther);
  return others;
}

void restoreOtherCpus(Lock &lock, const Lock &others) {
  lock.insert(lock.end(), others.begin(), others.end());
  std::set<Function> restricted;
  for (const LockEntry &entry : lock)
    if (entry.onlyOn != 0)
      restricted.insert(functionOf(entry));
  for (LockEntry &entry : lock)
    if (restricted.contains(functionOf(entry)))
      entry.onlyOn = cpuOf(entry);
}

Lock mergeLocks(const Lock &base, const std::vector<Lock> &locks, const std::vector<std::string> &cpus,
                std::vector<std::string> *conflicts) {
  std::vector<unsigned> models;
  std::ranges::transform(cpus, std::back_inserter(models), modelIn);
  std::map<Function, Findings> before = findingsIn(base);
  std::map<Function, std::vector<Findings>> after;
  for (std::size_t index = 0; index < locks.size(); ++index)
    for (auto &[function, findings] : findingsIn(locks[index])) {
      after[function].resize(locks.size());
      after[function][index] = std::move(findings);
    }
  Lock merged;
  for (const auto &[function, changed] : after) {
    const Findings findings = mergeFindings(before[function], changed, models, conflicts);
    bool someWantNone = false;
    for (std::size_t index = 0; index < models.size(); ++index)
      someWantNone |= changed[index].empty() && !findings.contains(models[index]);
    addEntries(findings, someWantNone, merged);
  }
  return merged;
}

} // namespace looptune
