// Nest hints, in the copy that the guards of a nest's outermost loop make.
//
// This move knows nothing of what is legal. It lists schedules, asks the worker to plan them, and proposes
// the cheapest that have a plan: first one of each shape, and then those that differ from the best in one
// step.
#pragma once

#include "daemon/search/moves/move.h"

namespace looptune {

/// By loop.
using NestHints = std::map<unsigned, Settings>;

class Schedules : public Move {
public:
  struct Costed {
    NestHints hints;
    wire::Estimate estimate;
  };

  /// `base` has the guards on `root`, and no other hint in its nest. `seeds` come first.
  Schedules(const TuningContext &context, unsigned root, v1::Variant base, std::vector<NestHints> seeds = {});

  Variants opening() override;
  Variants secondOpening(double gain) override;
  void learn(const Candidate &timed, double gain) override;
  Variants around(const Candidate &from, double gain) override;

  /// The cheapest plan of each shape, the cheapest first.
  std::vector<Costed> bestOfEachShape(bool inWords = false);

private:
  [[nodiscard]] std::vector<NestHints> listOpening() const;
  [[nodiscard]] std::vector<NestHints> listAround(const NestHints &hints, double score) const;
  /// The steps that run the loop's iterations side by side, given the order that `hints` put the loops in.
  [[nodiscard]] SettingsList groupingsOf(unsigned loop, const NestHints &hints) const;
  /// `score` is that of the hints as they are.
  [[nodiscard]] std::vector<NestHints> withTiles(const NestHints &hints, unsigned loop,
                                                 double score = 1) const;
  /// Those that have a plan, the cheapest first.
  std::vector<Costed> planned(const std::vector<NestHints> &all, bool inWords = false);
  /// Proposes the first few that it has not proposed yet.
  Variants propose(const std::vector<Costed> &costed, std::size_t most);
  [[nodiscard]] NestHints hintsOf(const Candidate &candidate) const;
  [[nodiscard]] v1::Variant spell(const NestHints &hints) const;

  v1::Variant base_;
  std::vector<NestHints> seeds_;
  /// The loops of the nest that may have hints.
  std::vector<unsigned> loops_;
  std::map<NestHints, wire::Estimate> estimates_;
  std::set<NestHints> proposed_;
  /// The shapes of steps that promised much and changed nothing, so that their tests must fail on the
  /// workload.
  std::set<NestHints> idle_;
};

/// The outermost of the loops that can have a nest hint other than Polly's.
std::vector<unsigned> nestRoots(const TuningContext &context, std::vector<unsigned> loops);
/// `base` with the guards that put the loop and those after it, `count` in all, into one copy with no other
/// hint. Nothing unless they run about equally often.
std::optional<v1::Variant> withSiblings(const TuningContext &context, const v1::Variant &base, unsigned loop,
                                        unsigned count);
/// Polly's schedule in place of the hints in the loop's nest. If that is around other nests, it is also tried
/// with no test for overlap: with `noalias`, GVN turns loads into phis, and those add dependences that block
/// Polly.
Variants withPolly(const TuningContext &context, const v1::Variant &base, unsigned loop, bool isAroundNests);

} // namespace looptune
