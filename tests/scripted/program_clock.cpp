// Takes the place of client/program/validate/program_clock.cpp. An option makes its group three times as fast
// if it has a vector width, a jam, `restrict` or an unroll count. A hand-over gains too, but nothing else
// does.
#include "client/program/validate/variant_builds.h"
#include "passes/hint/settings.h"

#include <cmath>

namespace looptune {
namespace {

bool gains(const Option &option) {
  return !option.restricted.empty() || !option.handedOver.empty() ||
         std::ranges::any_of(option.hints, [](const auto &each) {
           const Settings settings = readSettings(each.second.hint);
           return settings.width > 1 || settings.outerWidth > 1 || settings.jam > 1 ||
                  settings.unrollCount > 1;
         });
}

Evidence evidenceOf(double speedup, std::size_t workloads) {
  constexpr int rounds = 21;
  PairedRounds paired{.control = LogRatios(rounds)};
  for (int round = 0; round < rounds; ++round)
    paired.variant.push_back(std::log(speedup) + (std::sin(round) / 1000));
  return {std::vector(workloads, paired)};
}

} // namespace

std::vector<std::vector<Evidence>> VariantBuilds::sample(const std::vector<Choice> &choices,
                                                         const RacePlan & /*plan*/) {
  std::vector<std::vector<Evidence>> evidence;
  for (const Choice &choice : choices) {
    evidence.emplace_back();
    for (std::size_t group = 0; group < groups_.size(); ++group)
      evidence.back().push_back(
          evidenceOf(choice.contains(group) && gains(choice.at(group)) ? 3 : 1, runner.workloads()));
  }
  return evidence;
}

std::vector<Evidence> VariantBuilds::time(const std::vector<Choice> &choices, const RacePlan & /*plan*/) {
  std::vector<Evidence> evidence;
  for (const Choice &choice : choices) {
    const auto gaining = std::ranges::count_if(choice, [](const auto &each) { return gains(each.second); });
    evidence.push_back(evidenceOf(1 + static_cast<double>(gaining), runner.workloads()));
  }
  return evidence;
}

} // namespace looptune
