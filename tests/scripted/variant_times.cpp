// Takes the place of client/program/validate/variant_times.cpp. An option makes its group three times as fast
// if it has a vector width, a jam, `restrict` or an unroll count. A hand-over gains too, but nothing else
// does. No group can be in a switching copy, and a wide move gains only if its hints start with
// SCRIPTED_WIDE_MOVE.
//
// SCRIPTED_SAMPLES and SCRIPTED_TIMES replace that gain, in the races of groups and of the whole program.
// Each has one word for each race, and its last word goes on. A word is a speed-up, `noisy` for a gain with a
// control that strays as far, or `unsampled`. The file SCRIPTED_RACES gets a line for each race.
#include "client/program/validate/variant_builds.h"
#include "passes/hint/settings.h"

#include <cmath>
#include <fstream>

namespace looptune {
namespace {

bool isWinningWideMove(const Option &option) {
  const char *clause = std::getenv("SCRIPTED_WIDE_MOVE");
  return clause && nameOf(option).starts_with(clause);
}

bool gains(const Option &option) {
  return isWinningWideMove(option) || !option.restricted.empty() || !option.handedOver.empty() ||
         std::ranges::any_of(option.hints, [](const auto &each) {
           const Settings settings = readSettings(each.second.hint);
           return settings.width > 1 || settings.outerWidth > 1 || settings.jam > 1 ||
                  settings.unrollCount > 1;
         });
}

/// The script's word for the next race of a kind; empty if there is no script.
std::string nextWord(const char *variable, const char *kind) {
  static std::map<std::string, std::size_t> races;
  const char *script = std::getenv(variable);
  const Words words = splitCommand(script ? script : "");
  std::string word = words.empty() ? "" : words[std::min(races[kind]++, words.size() - 1)];
  if (const char *log = std::getenv("SCRIPTED_RACES"))
    std::ofstream(log, std::ios::app) << kind << " " << word << "\n";
  return word;
}

/// `usual` is the speed-up if there is no word. What gains nothing stays at 1.
Timings timingsOf(const std::string &word, double usual, std::size_t workloads) {
  constexpr int rounds = 21;
  if (word == "unsampled")
    return {};
  const bool isNoisy = word == "noisy";
  const double speedup = word.empty() || isNoisy || usual == 1 ? usual : std::stod(word);
  PairedRounds paired{.control = LogRatios(rounds, isNoisy ? std::log(speedup) : 0)};
  for (int round = 0; round < rounds; ++round)
    paired.variant.push_back(std::log(speedup) + (std::sin(round) / 1000));
  Timings timings(workloads, paired);
  return timings;
}

std::vector<std::vector<Timings>> timingsOfWideMoves(const std::vector<Choice> &choices, std::size_t groups,
                                                     std::size_t workloads) {
  std::vector<std::vector<Timings>> timings;
  for (const Choice &choice : choices) {
    timings.emplace_back(groups);
    for (const auto &[group, option] : choice)
      timings.back()[group] = timingsOf("", isWinningWideMove(option) ? 3 : 1, workloads);
  }
  return timings;
}

} // namespace

std::vector<std::vector<Timings>> VariantBuilds::sample(const std::vector<Choice> &choices,
                                                        const Heat & /*heat*/) {
  const auto isWide = [&](const auto &each) { return groups_[each.first].isWideMove; };
  if (std::ranges::all_of(choices, [&](const Choice &each) { return std::ranges::all_of(each, isWide); }))
    return timingsOfWideMoves(choices, groups_.size(), runner.workloads());
  const std::string word = nextWord("SCRIPTED_SAMPLES", "samples");
  std::vector<std::vector<Timings>> timings;
  for (const Choice &choice : choices) {
    timings.emplace_back();
    for (std::size_t group = 0; group < groups_.size(); ++group)
      timings.back().push_back(
          timingsOf(word, choice.contains(group) && gains(choice.at(group)) ? 3 : 1, runner.workloads()));
  }
  return timings;
}

std::vector<std::vector<Timings>> VariantBuilds::switchBetween(const std::vector<Choice> &choices,
                                                               const Heat & /*heat*/) {
  return {choices.size(), std::vector<Timings>(groups_.size())};
}

std::vector<std::vector<Timings>> VariantBuilds::time(const std::vector<Choice> &choices,
                                                      const Heat & /*heat*/) {
  const std::string word = nextWord("SCRIPTED_TIMES", "times");
  std::vector<std::vector<Timings>> timings;
  for (const Choice &choice : choices) {
    const auto gaining =
        ready ? 1 : std::ranges::count_if(choice, [](const auto &each) { return gains(each.second); });
    timings.push_back({timingsOf(word, 1 + static_cast<double>(gaining), runner.workloads())});
  }
  return timings;
}

} // namespace looptune
