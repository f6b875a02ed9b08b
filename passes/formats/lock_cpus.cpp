#include "passes/formats/lock_cpus.h"

#include "support/target/target.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <regex>
#include <set>

namespace looptune {
namespace {

Lock entriesFor(unsigned model, Lock lock) {
  std::erase_if(lock, [&](const LockEntry &each) { return each.onlyOn != model; });
  return lock;
}

bool hasLoop(const Lock &lock, const LoopIdentity &loop) {
  return std::ranges::count(lock, loop, &LockEntry::loop) > 0;
}

} // namespace

unsigned modelIn(const std::string &cpu) {
  static const std::regex numbers(R"(\(family (\d{1,3}), model (\d{1,3})\)$)");
  std::smatch found;
  return std::regex_search(cpu, found, numbers) ? modelNumber(std::stoi(found[1]), std::stoi(found[2])) : 0;
}

std::map<unsigned, std::string> cpusOf(const Lock &entries) {
  std::map<unsigned, std::string> cpus;
  for (const LockEntry &entry : entries)
    for (const std::string &cpu : std::vector<std::string>(absl::StrSplit(entry.measuredOn, betweenCpus)))
      cpus.emplace(modelIn(cpu), cpu);
  return cpus;
}

bool buildsAlike(const LockEntry &one, const LockEntry &other) {
  return std::tie(one.loop, one.hint, one.reassoc, one.ivdep, one.handedOver) ==
         std::tie(other.loop, other.hint, other.reassoc, other.ivdep, other.handedOver);
}

bool buildsAlike(const Lock &one, const Lock &other) {
  return std::ranges::is_permutation(
      one, other, [](const LockEntry &ours, const LockEntry &theirs) { return buildsAlike(ours, theirs); });
}

LockEntry exemptionFrom(LockEntry general, unsigned model) {
  return {.loop = std::move(general.loop),
          .target = std::move(general.target),
          .llvm = std::move(general.llvm),
          .handedOver = std::move(general.handedOver),
          .onlyOn = model,
          .place = std::move(general.place),
          .speedup = 1,
          .namesOptions = general.namesOptions,
          .flags = std::move(general.flags)};
}

Lock confine(Lock wanted, const Lock &general, unsigned model) {
  Lock own;
  for (const LockEntry &entry : general)
    if (!hasLoop(wanted, entry.loop) && !entry.onlyHandsOver())
      own.push_back(exemptionFrom(entry, model));
  for (LockEntry &entry : wanted)
    own.emplace_back(std::move(entry)).onlyOn = model;
  return own;
}

CpuView CpuView::take(Lock &lock, const std::string &cpu, NestOf nestOf) {
  CpuView view;
  view.model_ = modelIn(cpu);
  view.nestOf_ = std::move(nestOf);
  for (const LockEntry &entry : lock)
    if (const unsigned nest = entry.onlyOn != 0 || entry.measuredOn.find(betweenCpus) != std::string::npos
                                  ? view.nestOf_(entry)
                                  : 0)
      view.nests_.try_emplace(nest);
  std::erase_if(lock, [&](const LockEntry &entry) {
    const auto nest = view.nests_.find(view.nestOf_(entry));
    if (nest != view.nests_.end())
      nest->second.push_back(entry);
    return nest != view.nests_.end();
  });
  for (const auto &[nest, entries] : view.nests_)
    std::ranges::copy(view.holdingHere(entries), std::back_inserter(lock));
  return view;
}

Lock CpuView::holdingHere(const Lock &nest) const {
  const Lock own = entriesFor(model_, nest);
  Lock here;
  for (const LockEntry &entry : nest)
    if (entry.onlyOn == model_ ? !entry.isExemption() : entry.onlyOn == 0 && !hasLoop(own, entry.loop))
      here.emplace_back(entry).onlyOn = 0;
  return here;
}

Lock CpuView::dropUnsafe(const LockEntry &unsafe) {
  Lock dropped;
  if (const auto nest = nests_.find(nestOf_(unsafe)); nest != nests_.end())
    std::erase_if(nest->second, [&](const LockEntry &each) {
      if (buildsAlike(each, unsafe))
        return true;
      const bool assumesTheSame = each.loop == unsafe.loop && each.ivdep && unsafe.ivdep;
      if (assumesTheSame)
        dropped.push_back(each);
      return assumesTheSame;
    });
  return dropped;
}

Lock CpuView::retuned(const Lock &nest, const Lock &tuned) const {
  Lock result = nest;
  if (buildsAlike(tuned, holdingHere(nest)))
    return result;
  const Lock general = entriesFor(0, nest);
  const bool isGeneralOurs =
      entriesFor(model_, nest).empty() &&
      std::ranges::all_of(cpusOf(general), [&](const auto &each) { return each.first == model_; });
  if (!isGeneralOurs && model_ != 0) {
    std::erase_if(result, [&](const LockEntry &each) { return each.onlyOn == model_; });
    std::ranges::copy(confine(tuned, general, model_), std::back_inserter(result));
    return result;
  }
  result = tuned;
  std::set<unsigned> models;
  for (const LockEntry &entry : nest)
    models.insert(entry.onlyOn);
  models.erase(0);
  for (const unsigned model : models) {
    Lock theirs = entriesFor(model, nest);
    for (const LockEntry &entry : general)
      if (!hasLoop(theirs, entry.loop))
        theirs.push_back(entry);
    std::erase_if(theirs, std::mem_fn(&LockEntry::isExemption));
    std::ranges::copy(confine(std::move(theirs), tuned, model), std::back_inserter(result));
  }
  return result;
}

void CpuView::restore(Lock &lock) const {
  std::map<unsigned, Lock> tuned;
  std::erase_if(lock, [&](const LockEntry &entry) {
    const unsigned nest = nestOf_(entry);
    if (nests_.contains(nest))
      tuned[nest].push_back(entry);
    return nests_.contains(nest);
  });
  for (const auto &[nest, entries] : nests_)
    std::ranges::copy(retuned(entries, tuned[nest]), std::back_inserter(lock));
}

} // namespace looptune
