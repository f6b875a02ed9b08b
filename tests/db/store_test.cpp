#include "db/store.h"
#include "support/files.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <gmock/gmock.h>

#include <csignal>
#include <sys/resource.h>
#include <thread>

namespace looptune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class StoreTest : public testing::Test {
protected:
  StoreTest() {
    answer.set_fingerprint("code");
    answer.set_conditions("conditions");
    answer.set_copies("copies");
    answer.set_question("question");
    answer.mutable_machine()->set_cpu_model("one CPU");
    answer.mutable_machine()->set_llvm_version("22.1.8");
    v1::FunctionReport &report = *answer.mutable_report();
    report.set_name("f'); DROP TABLE searches; --");
    report.set_settled(true);
    v1::Verdict &verdict = *report.add_loops()->mutable_verdict();
    verdict.set_kind(v1::Verdict::FASTER);
    verdict.mutable_annotation()->set_llvm("a hint");
    verdict.mutable_measurement()->mutable_speedup()->set_estimate(2);
    report.add_trials()->set_outcome(v1::Trial::MEASURED);
    report.add_trials()->set_outcome(v1::Trial::CRASHED);
  }

  [[nodiscard]] std::string query(const char *sql) const {
    return SQLite::Database(file.string()).execAndGet(sql).getString();
  }

  void expectRefusedUntouched(const char *message) const {
    const std::string before = readFile(file);
    EXPECT_THAT([&] { Store::open(file); },
                ThrowsMessage<std::runtime_error>(AllOf(HasSubstr(file), HasSubstr(message))));
    EXPECT_EQ(readFile(file), before);
  }

  ScratchFolder folder;
  std::filesystem::path file = folder.path() / "store.db";
  v1::StoredAnswer answer;
};

v1::StoredAnswer changed(v1::StoredAnswer answer, const std::function<void(v1::StoredAnswer &)> &change) {
  change(answer);
  return answer;
}

TEST_F(StoreTest, AMergeWaitsForAnotherWriter) {
  Store store = Store::open(file);
  SQLite::Database other(file.string(), SQLite::OPEN_READWRITE);
  other.exec("BEGIN IMMEDIATE");
  const std::jthread writer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    other.exec("COMMIT");
  });
  v1::StoredAnswers incoming;
  *incoming.add_answers() = answer;
  EXPECT_EQ(store.merge(incoming).added(), 1U);
}

TEST_F(StoreTest, AWinnerOfAFormerRevisionIsAnEarlierWinner) {
  Store store = Store::open(file);
  store.save(answer);
  answer.set_conditions("revised");
  EXPECT_TRUE(store.earlierWinners(answer).empty());
  EXPECT_EQ(store.earlierWinners(answer, "conditions").size(), 1U);
}

TEST_F(StoreTest, KeepsWinnersAndAllTrialsAcrossOpenings) {
  answer.mutable_report()->set_key(Store::open(file).save(answer));
  const v1::StoredAnswer found = Store::open(file).find(answer).value_or(v1::StoredAnswer());
  EXPECT_EQ(found.report().DebugString(), answer.report().DebugString());
  EXPECT_EQ(found.copies(), "copies");
  EXPECT_EQ(query("SELECT hint || ' ' || speedup FROM winners"), "a hint 2.0");
  EXPECT_EQ(query("SELECT group_concat(outcome) FROM trials"), "MEASURED,CRASHED");
  // Users hold on to keys.
  EXPECT_EQ(found.key(), "274cfdd395ba5bca523c25e1");
}

TEST_F(StoreTest, EveryPartOfTheKeyCounts) {
  Store store = Store::open(file);
  store.save(answer);
  std::vector others(4, answer);
  others[0].set_fingerprint("other code");
  others[1].set_conditions("other conditions");
  others[2].mutable_machine()->set_cpu_model("another CPU");
  others[3].mutable_machine()->set_llvm_version("23.1.0");
  for (const v1::StoredAnswer &other : others)
    EXPECT_FALSE(store.find(other));
  EXPECT_TRUE(store.earlierWinners(others[1]).empty());
  EXPECT_EQ(store.earlierWinners(others[3]).size(), 1U);
  others[3].mutable_machine()->set_cpu_model("another CPU");
  EXPECT_TRUE(store.earlierWinners(others[3]).empty());
}

TEST_F(StoreTest, AClientsAnswerGoesToAnotherOnlyForTheVerySameQuestion) {
  Store store = Store::open(file);
  const auto askedBy = [&](const char *owner, const char *question) {
    return changed(answer, [&](auto &each) { each.set_owner(owner), each.set_question(question); });
  };
  store.save(askedBy("one", "bytes"));
  EXPECT_TRUE(store.find(askedBy("one", "other bytes")));
  EXPECT_TRUE(store.find(askedBy("two", "bytes")));
  EXPECT_FALSE(store.find(askedBy("two", "other bytes")));
  EXPECT_FALSE(store.find(askedBy("", "other bytes")));
  store.save(askedBy("one", ""));
  EXPECT_FALSE(store.find(askedBy("two", "")));
  store.save(askedBy("", "bytes"));
  EXPECT_TRUE(store.find(askedBy("two", "other bytes")));
}

TEST_F(StoreTest, OnlyASettledAnswerReplacesASettledOneAndLeavesNothingOfIt) {
  Store store = Store::open(file);
  store.save(answer);
  EXPECT_EQ(store.countSettled(), 1U);
  answer.clear_report();
  EXPECT_EQ(store.save(answer), "");
  EXPECT_EQ(query("SELECT count(*) FROM winners"), "1");
  answer.mutable_report()->set_settled(true);
  store.save(answer);
  EXPECT_EQ(query("SELECT (SELECT count(*) FROM winners) + (SELECT count(*) FROM trials)"), "0");
}

TEST_F(StoreTest, AMergeKeepsTheSettledAnswerAndThenTheLater) {
  Store store = Store::open(file);
  const auto merge = [&](const char *year, bool settled) {
    v1::StoredAnswers incoming;
    v1::StoredAnswer &each = *incoming.add_answers() = answer;
    each.set_updated_at(year + std::string("-01-01T00:00:00Z"));
    each.mutable_report()->set_settled(settled);
    return store.merge(incoming).ShortDebugString();
  };
  EXPECT_EQ(merge("2025", false), "added: 1");
  EXPECT_EQ(merge("2020", true), "replaced: 1");
  EXPECT_EQ(merge("2020", true), "kept: 1");
  EXPECT_EQ(merge("2030", false), "kept: 1");
  EXPECT_EQ(merge("2021", true), "replaced: 1");
}

TEST_F(StoreTest, PruningKeepsWinnersAndWhatIsRecent) {
  Store store = Store::open(file);
  store.save(answer);
  store.save(changed(
      answer, [](auto &each) { each.set_fingerprint("plain"), each.mutable_report()->clear_loops(); }));
  EXPECT_EQ(store.prune(3600).ShortDebugString(), "kept: 2");
  EXPECT_EQ(store.prune(0).ShortDebugString(), "kept: 1 removed: 1");
  EXPECT_EQ(store.find(answer).value_or(v1::StoredAnswer()).report().trials_size(), 2);
}

TEST_F(StoreTest, PagesHaveEveryAnswerOnce) {
  Store store = Store::open(file);
  answer.mutable_report()->add_notes(std::string(300'000, 'x'));
  std::multiset<std::string> saved;
  for (const char name : std::string_view("abcdefghij"))
    saved.insert(store.save(changed(answer, [&](auto &each) { each.set_fingerprint({name}); })));
  std::multiset<std::string> listed;
  int pages = 0;
  v1::ListRequest request;
  do {
    const v1::StoredAnswers page = store.list(request);
    for (const v1::StoredAnswer &each : page.answers())
      listed.insert(each.key());
    request.set_after(page.next());
    ++pages;
  } while (!request.after().empty());
  EXPECT_EQ(listed, saved);
  EXPECT_EQ(pages, 3);
}

TEST_F(StoreTest, ADamagedAnswerHidesNoOther) {
  Store store = Store::open(file);
  const std::string damaged = store.save(answer);
  store.save(changed(answer, [](auto &each) { each.set_fingerprint("sound"); }));
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE)
      .exec("UPDATE searches SET report = x'ff' WHERE fingerprint = 'code'");
  const v1::StoredAnswers page = store.list({});
  ASSERT_EQ(page.answers_size(), 2);
  for (const v1::StoredAnswer &each : page.answers())
    EXPECT_EQ(each.report().has_error(), each.key() == damaged);
  EXPECT_THAT([&] { store.find(answer); },
              ThrowsMessage<std::runtime_error>(HasSubstr(damaged + " is damaged")));
  EXPECT_EQ(store.save(answer), damaged);
}

TEST_F(StoreTest, AWriteThatTheDiskRefusesLosesNothing) {
  Store store = Store::open(file);
  store.save(answer);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit full{200'000, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const auto large =
      changed(answer, [](auto &each) { each.mutable_report()->add_notes(std::string(900'000, 'x')); });
  EXPECT_THAT([&] { store.save(large); },
              ThrowsMessage<std::runtime_error>(AllOf(HasSubstr(file), HasSubstr("disk"))));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(store.find(answer).value_or(v1::StoredAnswer()).report().trials_size(), 2);
  store.save(large);
  EXPECT_EQ(query("PRAGMA integrity_check"), "ok");
}

/// A store that the release of each version wrote, with one winner and one function that has none.
class StoreOfVersion : public StoreTest, public testing::WithParamInterface<int> {
protected:
  StoreOfVersion() {
    std::filesystem::copy_file(LOOPTUNE_STORES "/" + std::to_string(GetParam()) + ".db", file);
  }
};

TEST_P(StoreOfVersion, OpensWhole) {
  const char *contents =
      "SELECT (SELECT group_concat(hex(report) || hex(request) || updated_at) FROM (SELECT * FROM searches "
      "ORDER BY id)) "
      "|| (SELECT group_concat(hex(trial)) FROM trials) || (SELECT group_concat(hint) FROM winners)";
  const std::string before = query(contents);
  Store store = Store::open(file);
  EXPECT_EQ(query(contents), before);
  EXPECT_EQ(query("PRAGMA integrity_check"), "ok");
  EXPECT_EQ(query("SELECT count(*) FROM pragma_foreign_key_check"), "0");
  EXPECT_TRUE(std::filesystem::exists(LOOPTUNE_STORES "/" + query("PRAGMA user_version") + ".db"));

  v1::ListRequest request;
  request.set_winners_only(true);
  const v1::StoredAnswer winner = store.list(request).answers().at(0);
  EXPECT_EQ(winner.report().name(), "dot");
  EXPECT_GT(store.find(winner).value_or(v1::StoredAnswer()).report().trials_size(), 0);
  EXPECT_EQ(store.save(winner), winner.key());
  EXPECT_EQ(store.countSettled(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Each, StoreOfVersion, testing::Values(1, 2));

TEST_F(StoreTest, AMigrationThatFailsHalfwayChangesNothing) {
  std::filesystem::copy_file(LOOPTUNE_STORES "/1.db", file);
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE)
      .exec("CREATE INDEX searches_by_settled ON trials (outcome)");
  expectRefusedUntouched("already exists");
}

TEST_F(StoreTest, RefusesANewerVersion) {
  Store::open(file).save(answer);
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
