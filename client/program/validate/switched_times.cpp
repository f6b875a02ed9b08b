#include "client/program/validate/switched_times.h"

#include <cstring>
#include <memory>
#include <numeric>

namespace looptune {
namespace {

using switching::Header;
using switching::Nest;

/// By arm.
using Ticks = std::vector<double>;

double sumOf(const Ticks &ticks) {
  return std::reduce(ticks.begin(), ticks.end());
}

} // namespace

std::string emptyClocks(const Header &header) {
  std::string bytes(sizeof(Header) + (header.slots * sizeof(Nest)), 0);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

std::vector<LogRatios> compareArms(const std::vector<std::string> &runs, unsigned slot, unsigned rounds) {
  const std::size_t arms = runs.size();
  // A row is `arms` turns. Each run gives every arm one of them, so a slow run slows all arms alike.
  std::vector<Ticks> rows(switching::mostTurns / arms, Ticks(arms));
  std::uint64_t fewestCalls = UINT64_MAX;
  std::uint64_t allCalls = 0;
  const auto nest = std::make_unique<Nest>();
  for (std::size_t rotation = 0; rotation < arms; ++rotation) {
    const std::size_t offset = sizeof(Header) + (slot * sizeof(Nest));
    if (runs[rotation].copy(reinterpret_cast<char *>(nest.get()), sizeof(Nest),
                            std::min(offset, runs[rotation].size())) < sizeof(Nest) ||
        nest->isTooBrief != 0)
      return {};
    fewestCalls = std::min(fewestCalls, nest->calls);
    allCalls += nest->calls;
    for (std::size_t turn = 0; turn < rows.size() * arms; ++turn)
      rows[turn / arms][Header{.arms = arms, .rotation = rotation}.armAt(turn)] +=
          static_cast<double>(nest->ticks.at(turn));
  }
  double total = 0;
  for (const Ticks &row : rows)
    total += sumOf(row);
  rows.resize(std::min<std::size_t>(rows.size(), switching::turnOf(fewestCalls) / arms));
  if (rows.size() < rounds || total < static_cast<double>(allCalls * switching::leastTicksPerCall))
    return {};

  std::ranges::sort(rows, std::greater(), sumOf);
  std::vector<Ticks> dealt(rounds, Ticks(arms));
  for (std::size_t row = 0; row < rows.size(); ++row)
    std::ranges::transform(rows[row], dealt[row % rounds], dealt[row % rounds].begin(), std::plus());
  // The typical round must stand for the whole, which it does not if a few long calls take most of the time.
  constexpr double leastPart = 0.7;
  if (sumOf(dealt[rounds / 2]) * rounds < leastPart * total)
    return {};
  std::vector<LogRatios> ratios(arms);
  for (const Ticks &round : dealt)
    for (std::size_t arm = 0; arm < arms; ++arm)
      ratios[arm].push_back(std::log((round[0] + 1) / (round[arm] + 1)));
  return ratios;
}

} // namespace looptune
