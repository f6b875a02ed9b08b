// `looptune judge` lends the timing gate, the comparator and the Racer to the Julia package,
// which must time in its own process. It holds the gate while it runs, and answers each line of JSON with one
// line. During a race it first asks for heats, a line each. The format is private to a release;
// client/julia/src/judge.jl is the other end.
#include "client/cli/commands.h"
#include "support/comparator.h"
#include "support/race/racer.h"
#include "support/timing_gate.h"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <iostream>

namespace looptune {
namespace {

using Json = nlohmann::json;

/// Each array is a pair of strings: the expected and the actual doubles, in Base64.
Json compare(const Json &arrays) {
  Comparator comparator(true);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    std::array<std::string, 2> sides;
    for (std::size_t side = 0; side < sides.size(); ++side)
      if (!absl::Base64Unescape(arrays[index].at(side).get<std::string>(), &sides[side]) ||
          sides[side].size() % sizeof(double) != 0 || (side > 0 && sides[side].size() != sides[0].size()))
        throw CommandError("the arrays to compare are not doubles of one length");
    const auto elementAt = [&](std::size_t at) -> Comparator::Element {
      std::array<double, 2> values{};
      at -= at % sizeof(double);
      for (std::size_t side = 0; side < sides.size(); ++side)
        std::memcpy(&values[side], &sides[side][at], sizeof(double));
      return {Comparator::Element::Kind::Real, at,        sizeof(double),
              std::to_string(index),           values[0], values[1]};
    };
    if (comparator.firstDifference(sides[0], sides[1], elementAt))
      return Json::object();
  }
  return {{"error", comparator.largestError()}};
}

Json readLine() {
  std::string line;
  return std::getline(std::cin, line) ? Json::parse(line) : Json();
}

void writeLine(const Json &value) {
  std::cout << value << "\n" << std::flush;
}

/// Julia numbers the default 1, the control 2 and the entrants from 3 on.
class JuliaSampler : public Sampler {
public:
  explicit JuliaSampler(const Json &race)
      : secondsPerArm_(race.at("secondsPerArm")),
        placements_(std::max(race.at("placements").get<unsigned>(), 1U)) {}

  [[nodiscard]] Traits traits() const override {
    return {.decidingRounds = 120, .probes = true, .mayOverrun = true};
  }
  [[nodiscard]] double secondsPerRound(const Heat &heat) const override {
    return secondsPerArm_ * static_cast<double>(armsOf(heat).size());
  }

  std::vector<Timings> sample(const Heat &heat) override {
    constexpr unsigned blocks = 4;
    const unsigned perBlock =
        heat.purpose == Heat::Purpose::Deciding ? (heat.rounds + blocks - 1) / blocks : heat.rounds;
    writeLine({{"arms", armsOf(heat)}, {"rounds", heat.rounds}, {"roundsPerBlock", perBlock}});
    const Json taken = readLine();
    const auto times = taken.at("times").get<std::vector<std::vector<double>>>();
    const std::size_t first = armsOf(heat).size() - heat.entrants.size();
    quickestProbe_ = std::min(quickestProbe_, taken.at("quickest").get<double>());
    std::vector<Timings> timings;
    for (std::size_t arm = first; arm < first + heat.entrants.size(); ++arm)
      timings.push_back({{.variant = logRatios(times.at(0), times.at(arm)),
                          .control = logRatios(times.at(0), times.at(first - 1)),
                          .roundsPerBlock = perBlock,
                          .placements = placements_,
                          .probeSeconds = taken.at("probes"),
                          .quickestProbe = quickestProbe_}});
    return timings;
  }

private:
  static std::vector<std::size_t> armsOf(const Heat &heat) {
    std::vector<std::size_t> arms{1};
    if (heat.purpose == Heat::Purpose::Deciding)
      arms.push_back(2);
    for (const std::size_t entrant : heat.entrants)
      arms.push_back(entrant + 3);
    return arms;
  }

  double secondsPerArm_;
  unsigned placements_;
  double quickestProbe_ = 1;
};

Json judgeRace(const Json &race) {
  const double minGain = race.at("minGain");
  std::vector<Entrant> entrants;
  for (const Json &variant : race.at("variants"))
    entrants.push_back({.competes = variant.at("eligible")});
  JuliaSampler sampler(race);
  const Racer::Confirmation confirmation =
      Racer(sampler, entrants, minGain).confirm(Deadline(race.at("seconds")));
  Json judged = Json::array();
  std::vector<std::pair<double, Demands>> winners;
  std::vector<std::size_t> indices;
  for (const Json &variant : race.at("variants")) {
    const Judgement judgement = confirmation.results[judged.size()].value_or(Racer::Result()).judgement;
    if (judgement.wins && variant.at("eligible")) {
      winners.push_back(
          {judgement.speedup.estimate, {variant.at("ivdep"), variant.at("reassoc"), variant.at("hints")}});
      indices.push_back(judged.size());
    }
    const auto &[estimate, low, high] = judgement.speedup;
    judged.push_back({{"speedup", {estimate, low, high}},
                      {"wins", judgement.wins},
                      {"noisy", judgement.noise.has_value()},
                      {"stays", keepsIncumbent(judgement, variant.at("claimed"), minGain)},
                      {"selected", false}});
  }
  for (const std::size_t best : selectBest(winners, minGain))
    judged[indices[best]]["selected"] = true;
  return judged;
}

} // namespace

ExitStatus serveJudge(const Invocation & /*invocation*/) {
  const Descriptor pass = TimingGate::enter();
  writeLine(true);
  for (Json request = readLine(); !request.is_null(); request = readLine())
    writeLine(request.contains("arrays") ? compare(request["arrays"]) : judgeRace(request));
  return ExitStatus::Answered;
}

} // namespace looptune
