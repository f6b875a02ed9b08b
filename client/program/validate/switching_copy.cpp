#include "client/program/validate/switching_copy.h"

#include "client/program/validate/switched_times.h"
#include "passes/formats/evidence.h"
#include "passes/hint/shape_plan.h"

namespace looptune {
namespace {

bool actsInPlace(const Option &option) {
  return std::ranges::any_of(option.hints, [](const auto &each) { return !hasGuards(each.second.hint); });
}

} // namespace

bool SwitchingCopy::canSwitch(const Option &option) const {
  return std::ranges::all_of(option.hints, [&](const auto &each) {
    const ListedLoop &loop = builder_.loops().at(each.first);
    const Plans plans = Plans::in(each.second.hint);
    // A copy is made late, and so cannot show what a hint does by acting early.
    const bool actsEarly = !hasGuards(each.second.hint) && loop.fullyUnrolled;
    const bool outlastsClock =
        readSettings(plans.general).siblings + readSettings(plans.forShape).siblings > 0;
    const bool waitsForLinker = std::ranges::any_of(builder_.plain(), [&](const Builder::Object &object) {
      return !object.listing.effectsKnown && lists(object.listing, loop.mark);
    });
    return !loop.written && !actsEarly && !outlastsClock && !waitsForLinker;
  });
}

void SwitchingCopy::chooseSlots() {
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    Slot slot{group};
    for (Choice &choice : choices_) {
      const auto option = choice.find(group);
      if (option == choice.end())
        continue;
      if (slots_.size() == switching::mostSlots || !canSwitch(option->second)) {
        choice.erase(option);
        continue;
      }
      slot.needsControl |= actsInPlace(option->second);
      for (const auto &[mark, entry] : option->second.hints)
        slot.hinted.insert(mark);
    }
    if (!slot.hinted.empty())
      slots_.push_back(std::move(slot));
  }
}

Lock SwitchingCopy::entriesOf(unsigned slot, unsigned arm) const {
  const auto &[group, hinted, needsControl] = slots_[slot];
  const bool isControl = arm + 1 == arms();
  if (isControl ? !needsControl : !choices_[arm - 1].contains(group))
    return {};
  const Option option = isControl ? Option() : choices_[arm - 1].at(group);
  Lock lock;
  for (const Mark mark : hinted) {
    LockEntry &entry = lock.emplace_back(option.hints.contains(mark)
                                             ? option.hints.at(mark)
                                             : entryFor(builder_.loops().at(mark), {}, builder_.root()));
    entry.place = std::to_string(mark);
    entry.onlyOn = switching::modelOf(slot, arm);
    entry.reassoc = std::ranges::any_of(groups_[group].options, reorders);
  }
  return lock;
}

void SwitchingCopy::drop(std::size_t group, const std::string &reason, std::optional<unsigned> arm) {
  const auto needsArm = [&](std::size_t choice, const Option &option) {
    return !arm || *arm == choice + 1 || (*arm + 1 == arms() && actsInPlace(option));
  };
  for (std::size_t choice = 0; choice < choices_.size(); ++choice)
    if (const auto option = choices_[choice].find(group);
        option != choices_[choice].end() && needsArm(choice, option->second)) {
      log_(Stage::Program, nameOf(option->second), " cannot be timed by switching: ", reason);
      choices_[choice].erase(option);
      timings_[choice][group].clear();
    }
}

void SwitchingCopy::dropRefused(const Listing &listing) {
  for (unsigned slot = 0; slot < slots_.size(); ++slot)
    for (unsigned arm = 1; arm < arms(); ++arm)
      for (const LockEntry &entry : entriesOf(slot, arm)) {
        const std::string label = labelOf(entry);
        // A hint may be spared in some inlined copies by an ordinary build too, but a control must be in all.
        if (listing.withheld.contains(label))
          drop(slots_[slot].group, listing.withheld.at(label), arm);
        else if (arm + 1 == arms() && listing.spared.contains(label))
          drop(slots_[slot].group, listing.spared.at(label), arm);
      }
}

void SwitchingCopy::addWorkload(unsigned slot, const std::vector<std::string> &runs, const Profile &profile,
                                unsigned rounds) {
  const auto &[group, hinted, needsControl] = slots_[slot];
  const double seconds = profile.within(groups_[group].marks);
  if (seconds == 0)
    return;
  std::vector<LogRatios> ratios = compareArms(runs, slot, rounds);
  if (ratios.empty())
    return drop(group, "its calls are too brief, too few or too unequal");
  // The clock is around the hinted loops, and the figure is for the whole nest.
  const double timed = std::min(profile.within(hinted) / seconds, 1.0);
  for (LogRatios &arm : ratios)
    for (double &ratio : arm)
      ratio = -std::log(1 - timed + (timed * std::exp(-ratio)));
  for (std::size_t choice = 0; choice < choices_.size(); ++choice)
    if (const auto option = choices_[choice].find(group); option != choices_[choice].end())
      timings_[choice][group].push_back(
          {.variant = ratios[choice + 1],
           .control = needsControl && !actsInPlace(option->second) ? ratios.front() : ratios.back(),
           .weight = seconds / profile.total()});
}

std::vector<std::vector<Timings>> SwitchingCopy::race(ProgramRunner &runner, unsigned rounds) {
  std::vector<std::vector<Timings>> none = timings_ = {choices_.size(), std::vector<Timings>(groups_.size())};
  // Ranks on other hosts cannot share the clocks' memory, and a benchmark makes other calls in each run.
  if (builder_.project().hasRanks || runner.hasBenchmarks() || arms() > switching::mostArms)
    return none;
  chooseSlots();
  Lock lock;
  for (unsigned slot = 0; slot < slots_.size(); ++slot)
    for (unsigned arm = 1; arm < arms(); ++arm)
      std::ranges::move(entriesOf(slot, arm), std::back_inserter(lock));
  Build build;
  try {
    const Builder::Objects objects = builder_.switching(lock);
    for (const Builder::Object &object : objects)
      dropRefused(object.listing);
    if (std::ranges::all_of(choices_, &Choice::empty))
      return none;
    build = builder_.link(objects, true);
  } catch (const CommandError &) {
    // Ordinary builds will find the option that is to blame.
    return none;
  }
  for (std::size_t workload = 0; workload < runner.workloads(); ++workload) {
    std::vector<std::string> runs;
    for (unsigned rotation = 0; rotation < arms(); ++rotation) {
      runs.push_back(runner.clocksAfter(workload, build, emptyClocks({slots_.size(), arms(), rotation})));
      if (runs.back().empty())
        return none;
    }
    for (unsigned slot = 0; slot < slots_.size(); ++slot)
      addWorkload(slot, runs, runner.profileOf(workload), rounds);
  }
  return timings_;
}

} // namespace looptune
