#include "client/program/validate/switching_copy.h"

#include "client/program/validate/switched_times.h"
#include "passes/hint/shape_plan.h"

namespace looptune {

bool SwitchingCopy::canSwitch(const Option &option) const {
  return std::ranges::all_of(option.hints, [&](const auto &each) {
    const ListedLoop &loop = builder_.loops().at(each.first);
    const Plans plans = Plans::in(each.second.hint);
    // A copy is made late, and so cannot show what a hint does by acting early. Siblings outlast the clock.
    const bool actsEarly = !hasGuards(each.second.hint) && loop.fullyUnrolled;
    return !loop.written && !actsEarly &&
           readSettings(plans.general).siblings + readSettings(plans.forShape).siblings == 0;
  });
}

void SwitchingCopy::chooseSlots(const ProgramRunner &runner) {
  // Ranks on other hosts cannot share the clocks' memory, and under ThinLTO the linker makes the copies.
  if (builder_.project().hasRanks || arms() > switching::mostArms || runner.hasBenchmarks())
    return;
  for (std::size_t group = 0; group < groups_.size() && slots_.size() < switching::mostSlots; ++group) {
    Slot slot{group};
    bool fits = groups_[group].wideMove.empty();
    for (const Choice &choice : choices_)
      if (const auto option = choice.find(group); option != choice.end()) {
        fits &= canSwitch(option->second);
        for (const auto &[mark, entry] : option->second.hints)
          slot.hinted.insert(mark);
      }
    for (const Builder::Object &object : builder_.plain())
      fits &= object.listing.effectsKnown ||
              std::ranges::none_of(slot.hinted, [&](Mark mark) { return lists(object.listing, mark); });
    if (fits && !slot.hinted.empty())
      slots_.push_back(std::move(slot));
  }
}

/// Every arm has an entry for each of the slot's loops, so that all arms part at the same place.
Lock SwitchingCopy::lock() const {
  Lock lock;
  for (unsigned slot = 0; slot < slots_.size(); ++slot) {
    const auto &[group, hinted] = slots_[slot];
    for (unsigned arm = 1; arm < arms(); ++arm) {
      const bool isOption = arm <= choices_.size() && choices_[arm - 1].contains(group);
      if (!isOption && arm + 1 < arms())
        continue;
      const Option option = isOption ? choices_[arm - 1].at(group) : Option();
      for (const Mark mark : hinted) {
        LockEntry &entry = lock.emplace_back(option.hints.contains(mark)
                                                 ? option.hints.at(mark)
                                                 : entryFor(builder_.loops().at(mark), {}, builder_.root()));
        entry.onlyOn = switching::modelOf(slot, arm);
        entry.reassoc = std::ranges::any_of(groups_[group].options, reorders);
      }
    }
  }
  return lock;
}

bool SwitchingCopy::addWorkload(unsigned slot, const std::vector<std::string> &runs, const Profile &profile,
                                unsigned rounds, std::vector<std::vector<Timings>> &timings) const {
  const auto &[group, hinted] = slots_[slot];
  std::optional<std::vector<LogRatios>> ratios = compareArms(runs, slot, rounds);
  const double seconds = profile.within(groups_[group].marks);
  if (!ratios || ratios->empty() || seconds == 0)
    return seconds == 0;
  // The clock is around the hinted loops, and the figure is for the whole nest.
  const double timed = std::min(profile.within(hinted) / seconds, 1.0);
  for (LogRatios &arm : *ratios)
    for (double &ratio : arm)
      ratio = -std::log(1 - timed + (timed * std::exp(-ratio)));
  for (std::size_t choice = 0; choice < choices_.size(); ++choice)
    if (choices_[choice].contains(group))
      timings[choice][group].push_back(
          {.variant = (*ratios)[choice + 1], .control = ratios->back(), .weight = seconds / profile.total()});
  return true;
}

std::vector<std::vector<Timings>> SwitchingCopy::race(ProgramRunner &runner, unsigned rounds) {
  const std::vector<std::vector<Timings>> none(choices_.size(), std::vector<Timings>(groups_.size()));
  chooseSlots(runner);
  if (slots_.empty())
    return none;
  Build build;
  std::set<unsigned> untimed;
  try {
    const Builder::Objects objects = builder_.switching(lock());
    const std::map<Mark, std::string> limited = Builder::limitedIn(objects);
    for (unsigned slot = 0; slot < slots_.size(); ++slot)
      if (std::ranges::any_of(slots_[slot].hinted, [&](Mark mark) { return limited.contains(mark); }))
        untimed.insert(slot);
    if (untimed.size() == slots_.size())
      return none;
    build = builder_.link(objects, true);
  } catch (const CommandError &) {
    // Ordinary builds will find the option that is to blame.
    return none;
  }
  std::vector<std::vector<Timings>> timings = none;
  for (std::size_t workload = 0; workload < runner.workloads(); ++workload) {
    std::vector<std::string> runs;
    for (unsigned rotation = 0; rotation < arms(); ++rotation) {
      runs.push_back(runner.clocksAfter(workload, build, emptyClocks({slots_.size(), arms(), rotation})));
      if (runs.back().empty())
        return none;
    }
    for (unsigned slot = 0; slot < slots_.size(); ++slot)
      if (!addWorkload(slot, runs, runner.profileOf(workload), rounds, timings))
        untimed.insert(slot);
  }
  for (std::vector<Timings> &ofChoice : timings)
    for (const unsigned slot : untimed)
      ofChoice[slots_[slot].group].clear();
  return timings;
}

} // namespace looptune
