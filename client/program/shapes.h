// A nest may be called in shapes that want different plans, as the layers of a network are. Its recorded
// calls are then parted in two, each part is searched alone, and a test of a trip count chooses between the
// winners.
#pragma once

#include "client/program/profile/calls.h"
#include "client/program/validate/candidates.h"

#include <array>

namespace looptune {

struct CallShape {
  /// As v1::Recording::shape.
  unsigned number = 0;
  std::set<const Burst::Call *> calls;
  /// Its part of the nest's time.
  double part = 0;

  /// The burst with only the calls of this shape, which may be none.
  [[nodiscard]] Burst within(const Burst &burst) const;
};

/// Parts the calls where their trip counts, or their work for each trip, leave the widest gap. Returns
/// nothing unless that is wide, and each side has a good part of the time.
std::optional<std::array<CallShape, 2>> partByShape(const std::vector<const Burst *> &bursts);

/// What the search found for one shape.
struct ShapeWinner {
  double part = 0;
  double speedup = 1;
  /// It has no hints if the default is best.
  Option option;
  std::map<Mark, double> trips;
};

/// One option that gives each shape its winner, which must be exact. `outer` has the loop around each loop of
/// the nest, and `plainEntry` makes an entry with no hint. Returns nothing if no trip count tells the shapes
/// apart, or if this would not clearly beat `together`, the speed-up of the one plan for all calls.
std::optional<Option> joinShapes(std::array<ShapeWinner, 2> winners, double together,
                                 const std::map<Mark, Mark> &outer,
                                 const std::function<LockEntry(Mark)> &plainEntry);

} // namespace looptune
