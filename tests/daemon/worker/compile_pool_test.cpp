#include "daemon/worker/compile/compile_pool.h"

#include <gtest/gtest.h>
#include <llvm/Support/ErrorHandling.h>

namespace looptune {
namespace {

TEST(CompilePool, AFatalErrorOfLlvmsIsNamedAndCostsOnlyItsOwnJob) {
  constexpr int jobs = 64;
  CompilePool pool([](const wire::Job &job) {
    if (job.product() == wire::Job::EXACT)
      llvm::report_fatal_error("cannot split this operator\n");
    wire::Built built;
    built.mutable_trial()->set_detail("compiled");
    return built;
  });
  wire::Build build;
  build.set_seconds_each(60);
  build.set_seconds_in_all(600);
  for (int number = 0; number < jobs; ++number)
    build.add_jobs()->set_product(number % 3 == 0 ? wire::Job::EXACT : wire::Job::QUICK);

  const std::vector<wire::Built> results = pool.run(build);
  ASSERT_EQ(results.size(), jobs);
  for (int number = 0; number < jobs; ++number)
    EXPECT_EQ(results[number].trial().detail(),
              number % 3 == 0 ? "LLVM failed: the process aborted: cannot split this operator" : "compiled");
}

} // namespace
} // namespace looptune
