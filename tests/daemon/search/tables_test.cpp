#include "tests/daemon/search/table_runner.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;

TableRunner::Outcome searched(const std::string &table, unsigned seed, const SearchParameters &policy = {}) {
  return TableRunner(std::filesystem::path(LOOPTUNE_TABLES) / (table + ".json"), seed).search(policy);
}

class Tables : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(Tables, TheSearchComesCloseToTheBestThatWasEverTimed) {
  const auto &[table, clause] = GetParam();
  for (unsigned seed = 0; seed < 5; ++seed) {
    const TableRunner::Outcome outcome = searched(table, seed);
    EXPECT_THAT(nameOf(outcome.best), HasSubstr(clause));
    EXPECT_GT(outcome.speedup, 0.85 * outcome.possible);
  }
}

INSTANTIATE_TEST_SUITE_P(Recorded, Tables,
                         testing::Values(std::pair("matrix_product", "outer_vectorize"),
                                         std::pair("running_columns", "outer_interchange"),
                                         std::pair("moments", "outer_fuse"), std::pair("diagonals", "polly")),
                         [](const auto &each) { return each.param.first; });

TEST(Policies, OneWaveIsCheaperAndFindsLess) {
  const TableRunner::Outcome usual = searched("matrix_product", 0);
  const TableRunner::Outcome hasty = searched("matrix_product", 0, {.mostWaves = 1, .plansPerWave = 1});
  EXPECT_LT(hasty.builds, usual.builds);
  EXPECT_LT(hasty.speedup, usual.speedup);
}

} // namespace
} // namespace looptune
