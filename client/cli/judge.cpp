// `looptune judge` lends the timing gate, the comparator and the acceptance policy to the Julia package,
// which must time in its own process. It holds the gate while it runs, and answers each line of JSON with one
// line. The format is private to a release; client/julia/src/judge.jl is the other end.
#include "client/cli/commands.h"
#include "support/acceptance.h"
#include "support/comparator.h"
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

LogRatios ratiosIn(const Json &baseline, const Json &variant) {
  return logRatios(baseline.get<std::vector<double>>(), variant.get<std::vector<double>>());
}

Json judgeRace(const Json &race) {
  const double minGain = race.at("minGain");
  const unsigned placements = std::max(race.at("placements").get<unsigned>(), 1U);
  Json judged = Json::array();
  std::vector<std::pair<double, Demands>> winners;
  std::vector<std::size_t> indices;
  for (const Json &variant : race.at("variants")) {
    Evidence evidence{.repeated = {{ratiosIn(race.at("default"), variant.at("times")),
                                    ratiosIn(race.at("default"), race.at("control")),
                                    race.at("roundsPerBlock"), 1, placements}},
                      .comparisons = static_cast<unsigned>(race.at("variants").size())};
    SmtContentionCheck &check = evidence.contention.emplace_back();
    for (const Json &stretch : variant.at("stretches"))
      check.add({ratiosIn(stretch.at("default"), stretch.at("times")), stretch.at("probes"),
                 stretch.at("quickest"), placements});
    const Judgement judgement = judge(evidence, minGain);
    if (judgement.wins && variant.at("eligible")) {
      winners.push_back(
          {judgement.speedup.estimate, {variant.at("ivdep"), variant.at("reassoc"), variant.at("hints")}});
      indices.push_back(judged.size());
    }
    const auto &[estimate, low, high] = judgement.speedup;
    judged.push_back({{"speedup", {estimate, low, high}},
                      {"wins", judgement.wins},
                      {"noisy", judgement.noise.has_value()},
                      {"wantsProbing", judgement.needsContentionCheck && check.wantsMore()},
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
  std::cout << Json{{"stretchSeconds", SmtContentionCheck::stretchSeconds}} << "\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const Json request = Json::parse(line);
    std::cout << (request.contains("arrays") ? compare(request["arrays"]) : judgeRace(request)) << "\n"
              << std::flush;
  }
  return ExitStatus::Answered;
}

} // namespace looptune
