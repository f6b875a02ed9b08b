#pragma once

#include "client/program/validate/program_clock.h"
#include "support/race/racer.h"

namespace looptune {

/// Times builds of a program. An entrant is one group's own time in a build, or that of the whole program.
class ProgramSampler : public Sampler {
public:
  /// With `expectsMuch`, the gain is far above any noise, so long runs need few rounds beyond the least.
  ProgramSampler(ProgramClock &clock, double minGain, bool expectsMuch = false)
      : clock_(clock), minGain_(minGain), expectsMuch_(expectsMuch) {}

  /// Each entrant is a contest of its own.
  void addWhole(const Choice &choice, bool wonBefore = false);
  /// The groups are timed in one build. The entrants for one group are rivals. Those that do not
  /// `compete` cause no second attempt.
  void addGroups(
      const Choice &choice, const std::vector<std::size_t> &groups,
      const std::function<bool(std::size_t)> &competes = [](std::size_t) { return true; });
  /// Times the groups in one switching copy, and not in sampled runs.
  void switchBetweenThem() { isSwitched_ = true; }
  /// Its entrants are in the order in which they were added.
  [[nodiscard]] Racer racer() { return {*this, entrants_, minGain_}; }

  [[nodiscard]] Traits traits() const override;
  [[nodiscard]] double secondsPerRound(const Heat &heat) const override;
  std::vector<Timings> sample(const Heat &heat) override;

private:
  struct Place {
    std::size_t choice = 0;
    std::size_t group = 0;
  };

  [[nodiscard]] std::set<std::size_t> choicesIn(const Heat &heat) const;

  ProgramClock &clock_;
  double minGain_;
  bool expectsMuch_;
  bool isSampled_ = false;
  bool isSwitched_ = false;
  std::vector<Choice> choices_;
  std::vector<Entrant> entrants_;
  /// By entrant.
  std::vector<Place> places_;
};

} // namespace looptune
