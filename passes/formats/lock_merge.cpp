#include "passes/formats/lock_merge.h"

#include "passes/formats/evidence.h"
#include "passes/formats/lock_cpus.h"
#include "passes/hint/spelling.h"

#include <algorithm>
#include <set>

namespace looptune {
namespace {

/// One compiled function: its file, its name, its target and its LLVM.
using Function = std::tuple<std::string, std::string, std::string, std::string>;
/// The entries of one function, by the model of CPU that they are only for. The general ones are under 0.
using Entries = std::map<unsigned, Lock>;

std::map<Function, Entries> byFunction(const Lock &lock) {
  std::map<Function, Entries> all;
  for (const LockEntry &entry : lock)
    all[{entry.loop.file, entry.loop.function, entry.target, entry.llvm}][entry.onlyOn].push_back(entry);
  return all;
}

const LockEntry *entryOf(const Lock &lock, const LoopIdentity &loop) {
  const auto found = std::ranges::find(lock, loop, &LockEntry::loop);
  return found == lock.end() ? nullptr : &*found;
}

bool hasAlike(const Lock &lock, const LockEntry &entry) {
  return std::ranges::any_of(lock, [&](const LockEntry &each) { return buildsAlike(each, entry); });
}

bool assumes(const LockEntry &entry) {
  return entry.reassoc || entry.ivdep;
}

std::string nameOf(const LockEntry &entry) {
  return (entry.hint.empty() ? "the entry" : summarize(entry.hint)) + " at " + labelOf(entry);
}

/// General entries that one lock wants for a function, and the models of CPU that it speaks for.
struct Finding {
  Lock entries;
  std::map<unsigned, std::string> cpus;
};

class FunctionMerge {
public:
  FunctionMerge(Entries base, std::vector<Entries> sides, const std::vector<std::string> &cpus,
                std::vector<std::string> &conflicts)
      : base_(std::move(base)), sides_(std::move(sides)), cpus_(cpus), conflicts_(conflicts) {}

  void addTo(Lock &lock) {
    const std::vector<Finding> findings = generalFindings();
    std::set<unsigned> models;
    for (const Entries &side : sides_)
      for (const auto &[model, entries] : side)
        models.insert(model);
    models.erase(0);
    for (const unsigned model : models)
      merged_[model] = mergeConfined(model);
    placeFindings(findings);
    exemptFromNewEntries();
    for (auto &[model, entries] : merged_)
      for (LockEntry &entry : entries)
        if (!revivesAssumption(entry) && !(entry.isExemption() && !entryOf(merged_[0], entry.loop)))
          lock.push_back(withLatestDetails(entry));
  }

private:
  /// The entries of a side that the base does not have.
  Lock additions(Entries &side, unsigned model) {
    Lock added = side[model];
    std::erase_if(added, [&](const LockEntry &each) { return hasAlike(base_[model], each); });
    return added;
  }

  Lock withoutRemoved(Lock entries, unsigned model) {
    std::erase_if(entries, [&](const LockEntry &entry) {
      return hasAlike(base_[model], entry) &&
             std::ranges::any_of(sides_, [&](Entries &side) { return !entryOf(side[model], entry.loop); });
    });
    return entries;
  }

  void noteConflicts(const Lock &losing, const Lock &standing) {
    for (const LockEntry &entry : losing)
      if (!hasAlike(standing, entry))
        conflicts_.push_back(
            nameOf(entry) +
            " is left out: two locks tuned its function for one CPU, and the first one's hints stand");
  }

  Lock mergeConfined(unsigned model) {
    std::optional<Lock> standing;
    Lock otherwise = base_[model];
    for (Entries &side : sides_) {
      const Lock added = additions(side, model);
      if (added.empty())
        continue;
      // A tuning that changes the general entries adds some for other CPUs, only so that these build as
      // before.
      if (!buildsAlike(side[0], base_[0]) && !cpusOf(added).contains(model))
        otherwise = side[model];
      else if (standing)
        noteConflicts(added, *standing);
      else
        standing = side[model];
    }
    return withoutRemoved(standing.value_or(otherwise), model);
  }

  /// What the sides want of the general entries. No two speak for one CPU, and no two are alike.
  std::vector<Finding> generalFindings() {
    std::vector<Finding> findings;
    for (std::size_t index = 0; index < sides_.size(); ++index) {
      Entries &side = sides_[index];
      const Lock added = additions(side, 0);
      if (cpus_.empty()) {
        if (!added.empty())
          addFinding({withoutRemoved(side[0], 0), cpusOf(added)}, added, findings);
        continue;
      }
      // A CPU that left the entries as they were may not have looked at them.
      const unsigned model = modelIn(cpus_[index]);
      if (!buildsAlike(side[0], base_[0]) ||
          (side[model].empty() && (base_[0].empty() || cpusOf(base_[0]).contains(model))))
        addFinding({side[0], {{model, cpus_[index]}}}, added, findings);
    }
    if (findings.empty())
      findings.push_back({withoutRemoved(base_[0], 0)});
    return findings;
  }

  void addFinding(Finding finding, const Lock &added, std::vector<Finding> &findings) {
    const auto alike = std::ranges::find_if(
        findings, [&](const Finding &each) { return buildsAlike(each.entries, finding.entries); });
    const auto rival = std::ranges::find_if(findings, [&](const Finding &each) {
      return std::ranges::any_of(finding.cpus,
                                 [&](const auto &cpu) { return each.cpus.contains(cpu.first); });
    });
    if (rival != findings.end() && rival->entries.empty())
      *rival = std::move(finding);
    else if (rival != findings.end() && rival != alike)
      noteConflicts(added, rival->entries);
    else if (alike != findings.end())
      alike->cpus.merge(finding.cpus);
    else
      findings.push_back(std::move(finding));
  }

  /// One finding stays general. It is one that cannot be confined, since its CPU is not known, or else one
  /// that assumes least.
  void placeFindings(const std::vector<Finding> &findings) {
    const Finding &general = *std::ranges::min_element(findings, {}, [](const Finding &each) {
      return std::tuple(each.entries.empty(), !each.cpus.contains(0),
                        std::ranges::any_of(each.entries, &LockEntry::ivdep),
                        std::ranges::any_of(each.entries, &LockEntry::reassoc));
    });
    merged_[0] = general.entries;
    for (const Finding &finding : findings)
      for (const auto &[model, cpu] : &finding == &general ? decltype(finding.cpus)() : finding.cpus) {
        if (model == 0) {
          noteConflicts(finding.entries, general.entries);
          continue;
        }
        for (LockEntry entry : confine(finding.entries, general.entries, model))
          if (!entryOf(merged_[model], entry.loop)) {
            if (entry.isExemption() || cpusOf({entry}).contains(model))
              entry.measuredOn = cpu;
            merged_[model].push_back(std::move(entry));
          }
      }
  }

  /// A CPU's own hints were not measured together with general ones that came in another lock.
  void exemptFromNewEntries() {
    const Lock general = merged_[0];
    for (auto &[model, entries] : merged_)
      for (const LockEntry &entry : general)
        if (!entries.empty() && !entryOf(entries, entry.loop) && !entry.onlyHandsOver() &&
            std::ranges::none_of(sides_, [&](Entries &side) {
              return buildsAlike(side[model], entries) && entryOf(side[0], entry.loop);
            }))
          entries.push_back(exemptionFrom(entry, model));
  }

  /// To delete an entry is the way to take back a permission, so another hint must not bring that back.
  bool revivesAssumption(const LockEntry &entry) {
    const auto assumesToo = [&](const Entries &entries) {
      return std::ranges::any_of(entries, [&](const auto &each) {
        return std::ranges::any_of(each.second, [&](const LockEntry &other) {
          return (other.loop == entry.loop || other.place == entry.place) &&
                 ((other.ivdep && entry.ivdep) || (other.reassoc && entry.reassoc));
        });
      });
    };
    if (!assumes(entry) || !cpus_.empty() || !assumesToo(base_) || std::ranges::all_of(sides_, assumesToo))
      return false;
    conflicts_.push_back(nameOf(entry) +
                         " is left out: it is not exact, and another lock has removed that permission");
    return true;
  }

  /// Takes over what the sides changed without changing the code, such as the place, and the CPUs that agree.
  LockEntry withLatestDetails(LockEntry entry) {
    const LockEntry *old = entryOf(base_[entry.onlyOn], entry.loop);
    std::map<unsigned, std::string> cpus = cpusOf({entry});
    for (Entries &side : sides_)
      if (const LockEntry *same = entryOf(side[entry.onlyOn], entry.loop);
          same && buildsAlike(*same, entry)) {
        if (old && formatLock({entry}) == formatLock({*old}))
          entry = *same;
        cpus.merge(cpusOf({*same}));
      }
    const std::map<unsigned, std::string> named = cpusOf({entry});
    for (const auto &[model, cpu] : cpus)
      if (model != 0 && !named.contains(model))
        entry.measuredOn.append(entry.measuredOn.empty() ? "" : betweenCpus).append(cpu);
    return entry;
  }

  Entries base_;
  std::vector<Entries> sides_;
  const std::vector<std::string> &cpus_;
  std::vector<std::string> &conflicts_;
  Entries merged_;
};

} // namespace

Lock mergeLocks(const Lock &base, const std::vector<Lock> &locks, const std::vector<std::string> &cpus,
                std::vector<std::string> *conflicts) {
  std::map<Function, Entries> before = byFunction(base);
  std::map<Function, std::vector<Entries>> after;
  for (std::size_t index = 0; index < locks.size(); ++index)
    for (auto &[function, entries] : byFunction(locks[index])) {
      after[function].resize(locks.size());
      after[function][index] = std::move(entries);
    }
  Lock merged;
  std::vector<std::string> unasked;
  for (auto &[function, sides] : after)
    FunctionMerge(before[function], std::move(sides), cpus, conflicts ? *conflicts : unasked).addTo(merged);
  return merged;
}

std::vector<std::string> describeLosses(const Lock &before, const Lock &after) {
  std::map<Function, Entries> remaining = byFunction(after);
  std::vector<std::string> lines;
  for (const auto &[function, old] : byFunction(before))
    for (const auto &[model, entries] : old)
      for (const LockEntry &entry : entries) {
        Entries &now = remaining[function];
        if (entry.isExemption() || hasAlike(now[model], entry))
          continue;
        const LockEntry *successor = entryOf(now[model], entry.loop);
        const bool isConfined = model == 0 && std::ranges::any_of(now, [&](const auto &each) {
                                  return hasAlike(each.second, entry);
                                });
        lines.push_back(nameOf(entry) + (isConfined ? " now holds only on " + entry.measuredOn
                                         : successor && !successor->hint.empty()
                                             ? " is replaced by " + summarize(successor->hint)
                                             : " is removed"));
      }
  return lines;
}

} // namespace looptune
