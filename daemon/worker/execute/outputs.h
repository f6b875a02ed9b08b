#pragma once

#include "daemon/worker/inputs/input.h"
#include "looptune/worker/worker.pb.h"
#include "support/comparator.h"

namespace looptune {

/// Turns a passed check into OVER_TOLERANCE if its error is too large.
void applyTolerance(wire::Checked &checked, double tolerance);

/// Which of the floating-point flags for an invalid operation, a division by zero and an overflow `call`
/// raises.
int exceptionsOf(const std::function<void()> &call);
/// Names one that a variant raised and the default did not; empty if there is none.
std::string newException(int expected, int actual);

/// A snapshot of all of an input's memory, the return value and what was allocated included, after a call.
class Outputs {
public:
  explicit Outputs(const Input &input);

  /// Describes the first difference between the snapshot and the memory now; empty if there is none.
  [[nodiscard]] std::string firstDifference(Comparator &comparator) const;

private:
  struct Page {
    const Buffer *buffer;
    std::int64_t offset;
    std::string bytes;
  };
  struct Block {
    const char *address;
    std::string bytes;
    /// The type of its elements, if the return value points to it and they are floating point.
    const Shape *real = nullptr;
  };
  [[nodiscard]] std::string differenceInBlocks(Comparator &comparator) const;

  std::vector<Page> pages_;
  std::vector<Block> blocks_;
};

} // namespace looptune
