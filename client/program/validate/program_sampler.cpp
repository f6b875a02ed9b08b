#include "client/program/validate/program_sampler.h"

namespace looptune {
namespace {

/// More would cost no time, but would need a nest to be called more often.
constexpr unsigned switchedRounds = 12;

} // namespace

void ProgramSampler::addWhole(const Choice &choice, bool wonBefore) {
  entrants_.push_back({.contest = choices_.size(), .wonBefore = wonBefore});
  places_.push_back({choices_.size()});
  choices_.push_back(choice);
}

void ProgramSampler::addGroups(const Choice &choice, const std::vector<std::size_t> &groups,
                               const std::function<bool(std::size_t)> &competes) {
  isSampled_ = true;
  for (const std::size_t group : groups) {
    entrants_.push_back({.contest = group,
                         .competes = competes(group),
                         .wonBefore = choice.at(group).origin != Option::Origin::Guess});
    places_.push_back({choices_.size(), group});
  }
  choices_.push_back(choice);
}

std::set<std::size_t> ProgramSampler::choicesIn(const Heat &heat) const {
  std::set<std::size_t> choices;
  for (const std::size_t entrant : heat.entrants)
    choices.insert(places_[entrant].choice);
  return choices;
}

Sampler::Traits ProgramSampler::traits() const {
  if (isSwitched_)
    return {.screeningRounds = switchedRounds,
            .decidingRounds = switchedRounds,
            .fewestRounds = switchedRounds,
            .mayOverrun = true};
  constexpr double goodRounds = 21;
  constexpr double mostRounds = 41;
  constexpr double goodSeconds = 4;
  const double enough = expectsMuch_ || choices_.size() > 1 ? goodRounds / 3 : goodRounds;
  const double round = clock_.secondsPerRun(isSampled_) * static_cast<double>(choices_.size() + 1);
  const auto rounds = static_cast<unsigned>(std::clamp(goodSeconds / round, enough, mostRounds));
  return {.screeningRounds = rounds, .decidingRounds = rounds, .fewestRounds = 3, .mayOverrun = true};
}

double ProgramSampler::secondsPerRound(const Heat &heat) const {
  return (isSwitched_ ? clock_.secondsPerRun(false) / switchedRounds : clock_.secondsPerRun(isSampled_)) *
         static_cast<double>(choicesIn(heat).size() + (heat.purpose == Heat::Purpose::Deciding ? 2 : 1));
}

std::vector<Timings> ProgramSampler::sample(const Heat &heat) {
  const std::set<std::size_t> raced = choicesIn(heat);
  std::vector<Choice> choices;
  for (const std::size_t choice : raced)
    choices.push_back(choices_[choice]);
  const auto byChoice = isSwitched_  ? clock_.switchBetween(choices, heat)
                        : isSampled_ ? clock_.sample(choices, heat)
                                     : clock_.time(choices, heat);
  std::vector<Timings> timings;
  for (const std::size_t entrant : heat.entrants) {
    const auto [choice, group] = places_[entrant];
    timings.push_back(byChoice.at(std::distance(raced.begin(), raced.find(choice))).at(group));
  }
  return timings;
}

} // namespace looptune
