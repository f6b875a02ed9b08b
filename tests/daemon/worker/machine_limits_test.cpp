#include "daemon/worker/timing/machine_limits.h"

#include <gtest/gtest.h>

namespace looptune {
namespace {

// No figure is asserted that noise could lower: only that there is one, and that no core could be so fast,
// as it would seem if the compiler had removed a loop.
TEST(MachineLimits, ComeFromLoopsThatReallyRun) {
  const wire::Work limits = measureLimits(64 << 10).work();
  for (const double rate : {limits.float_operations(), limits.double_operations(), limits.float_divisions(),
                            limits.double_divisions(), limits.bytes()}) {
    EXPECT_GT(rate, 0);
    EXPECT_LT(rate, 2000);
  }
}

} // namespace
} // namespace looptune
