#include "client/cli/files.h"
#include "db/store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class StoreTest : public testing::Test {
protected:
  StoreTest() {
    key.machine.set_cpu_model("one CPU");
    key.machine.set_llvm_version("22.1.8");
    search.report.set_name("f'); DROP TABLE searches; --");
    search.report.set_settled(true);
    v1::Verdict &verdict = *search.report.add_loops()->mutable_verdict();
    verdict.set_kind(v1::Verdict::FASTER);
    verdict.mutable_annotation()->set_llvm("a hint");
    verdict.mutable_measurement()->mutable_speedup()->set_estimate(2);
    search.report.add_trials()->set_outcome(v1::Trial::MEASURED);
    search.report.add_trials()->set_outcome(v1::Trial::CRASHED);
  }

  [[nodiscard]] std::string query(const char *sql) const {
    return SQLite::Database(file.string()).execAndGet(sql).getString();
  }

  void expectRefusedUntouched(const char *message) const {
    const std::string before = readFile(file);
    EXPECT_THAT([&] { const Store store(file); },
                ThrowsMessage<std::runtime_error>(AllOf(HasSubstr(file), HasSubstr(message))));
    EXPECT_EQ(readFile(file), before);
  }

  ScratchFolder folder;
  std::filesystem::path file = folder.path() / "store.db";
  SearchKey key{"code", "conditions"};
  StoredSearch search{.copies = "copies"};
};

TEST_F(StoreTest, KeepsWinnersAndAllTrialsAcrossOpenings) {
  Store(file).save(key, {}, search);
  const StoredSearch found = Store(file).find(key).value_or(StoredSearch());
  EXPECT_EQ(found.report.DebugString(), search.report.DebugString());
  EXPECT_EQ(found.copies, "copies");
  EXPECT_EQ(query("SELECT hint || ' ' || speedup FROM winners"), "a hint 2.0");
  EXPECT_EQ(query("SELECT group_concat(outcome) FROM trials"), "MEASURED,CRASHED");
  EXPECT_EQ(query("PRAGMA user_version"), "1");
}

TEST_F(StoreTest, EveryPartOfTheKeyCounts) {
  Store store(file);
  store.save(key, {}, search);
  std::vector others(4, key);
  others[0].fingerprint = "other code";
  others[1].conditions = "other conditions";
  others[2].machine.set_cpu_model("another CPU");
  others[3].machine.set_llvm_version("23.1.0");
  for (const SearchKey &other : others)
    EXPECT_FALSE(store.find(other));
}

TEST_F(StoreTest, SavingAgainLeavesNothingOfTheOldAnswer) {
  Store store(file);
  store.save(key, {}, search);
  EXPECT_EQ(store.countSettled(), 1U);
  store.save(key, {}, {});
  EXPECT_EQ(store.countSettled(), 0U);
  EXPECT_EQ(query("SELECT (SELECT count(*) FROM winners) + (SELECT count(*) FROM trials)"), "0");
}

TEST_F(StoreTest, RefusesANewerVersion) {
  Store(file).save(key, {}, search);
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE).exec("PRAGMA user_version = 99");
  expectRefusedUntouched("version 99, from a newer looptune");
}

TEST_F(StoreTest, RefusesAnotherProgramsDatabase) {
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
      .exec("CREATE TABLE recipes (name)");
  expectRefusedUntouched("not a looptune store");
}

TEST_F(StoreTest, RefusesAFileThatIsNoDatabase) {
  writeFile(file, std::string(5000, 'x'));
  expectRefusedUntouched("not a database");
}

} // namespace
} // namespace looptune
