#pragma once

#include "daemon/session/runner.h"
#include "passes/hint/settings.h"

#include <functional>
#include <random>

namespace looptune {

/// A machine whose truth the test decides. Its loops are alike: byte loops that LLVM vectorises at width 8.
class SimulatedRunner : public Runner {
public:
  struct Situation {
    /// By loop.
    std::map<unsigned, Settings> hints;
    double trips = 0;
    bool rotating = false;
    bool deciding = false;
    int arm = 0;
    unsigned block = 0;
    /// Another hardware thread is using the core.
    bool shared = false;

    [[nodiscard]] Settings on(unsigned loop) const {
      return hints.contains(loop) ? hints.at(loop) : Settings();
    }
  };

  explicit SimulatedRunner(int loops = 1, unsigned seed = 1);

  wire::Study open(const wire::Open &request) override;
  wire::Builds build(const wire::Build &request) override;
  wire::Prepared prepare(const wire::Prepare &request) override;
  wire::Size findSize(const wire::FindSize &request) override;
  wire::Checks check(const wire::Check &request) override;
  wire::Observations observe(const wire::Observe &request) override;
  wire::Times race(const wire::Race &request) override;

  wire::Function function;
  wire::Study study;
  wire::Observations observations;
  std::function<double(const Situation &)> speedup = [](const Situation &) { return 1; };
  /// Of a schedule's plan, if it has one.
  std::function<std::optional<double>(const Situation &)> cost = [](const Situation &) {
    return std::nullopt;
  };
  std::function<v1::Trial::Outcome(const Settings &)> checked = [](const Settings &) {
    return v1::Trial::MEASURED;
  };
  std::function<bool(const Situation &)> crashes = [](const Situation &) { return false; };
  /// Names a variant's machine code.
  std::function<std::string(const v1::Variant &)> code = [](const v1::Variant &each) {
    return each.SerializeAsString();
  };
  /// LLVM takes this width in place of a greater one, in the builds of this kind and the more exact ones.
  unsigned widest = 64;
  wire::Job::Product clampsFrom = wire::Job::QUICK;
  /// What the search is told that a round takes.
  double secondsPerRound = 0;
  std::function<void()> beforeBuild = [] {};
  /// Whether the core is shared, by the number of probed rounds so far. Other rounds are like round 0.
  std::function<bool(unsigned)> sharedAt = [](unsigned) { return false; };
  /// The standard deviation of a sample's logarithm.
  double noise = 0.02;

  /// By number.
  std::vector<wire::Job> built;
  std::map<unsigned, int> roundsTimed;

private:
  [[nodiscard]] Situation situationOf(unsigned number) const;

  std::mt19937 random_;
  std::map<unsigned, double> trips_;
  unsigned probedRounds_ = 0;
  bool sizeMadeUp_ = true;
};

} // namespace looptune
