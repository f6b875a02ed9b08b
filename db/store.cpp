#include "db/store.h"

#include "db/schema.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

namespace looptune {
namespace {

constexpr const char *keyMatches =
    " WHERE fingerprint = ? AND conditions = ? AND cpu_model = ? AND llvm_version = ?";

void bindKey(SQLite::Statement &statement, const SearchKey &key) {
  SQLite::bind(statement, key.fingerprint, key.conditions, key.machine.cpu_model(),
               key.machine.llvm_version());
}

void bindMessage(SQLite::Statement &statement, int index, const google::protobuf::Message &message) {
  const std::string bytes = message.SerializeAsString();
  statement.bind(index, static_cast<const void *>(bytes.c_str()), static_cast<int>(bytes.size()));
}

void parse(const SQLite::Column &column, google::protobuf::Message &message) {
  if (!message.ParseFromString(column.getString()))
    throw std::runtime_error("a stored answer is damaged; --retune replaces it");
}

void insertDetails(SQLite::Database &database, std::int64_t id, const v1::FunctionReport &report) {
  SQLite::Statement winner(database, "INSERT INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
  for (const v1::LoopReport &loop : report.loops()) {
    const v1::Verdict &verdict = loop.verdict();
    if (verdict.kind() != v1::Verdict::FASTER)
      continue;
    const v1::Speedup &speedup = verdict.measurement().speedup();
    SQLite::bind(winner, id, loop.loop().id(), verdict.annotation().llvm(), speedup.estimate(), speedup.low(),
                 speedup.high(), static_cast<int>(verdict.classes().reassoc()),
                 static_cast<int>(verdict.classes().ivdep()));
    winner.exec();
    winner.reset();
  }
  SQLite::Statement trial(database, "INSERT INTO trials VALUES (?, ?, ?, ?, ?)");
  for (int ordinal = 0; ordinal < report.trials_size(); ++ordinal) {
    const v1::Trial &each = report.trials(ordinal);
    SQLite::bind(trial, id, ordinal, v1::Trial::Outcome_Name(each.outcome()), each.search_speedup());
    bindMessage(trial, 5, each);
    trial.exec();
    trial.reset();
  }
}

} // namespace

template <typename Action>
auto Store::locked(Action action) {
  const std::scoped_lock lock(mutex_);
  try {
    return action();
  } catch (const std::runtime_error &error) {
    throw std::runtime_error("cannot use the store " + file_.string() + ": " + error.what());
  }
}

Store::Store(std::filesystem::path file) : file_(std::move(file)) {
  constexpr int busyMilliseconds = 5000;
  locked([&] {
    database_ = std::make_unique<SQLite::Database>(
        file_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, busyMilliseconds);
    migrate(*database_);
    database_->exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
  });
}

Store::~Store() = default;

std::optional<StoredSearch> Store::find(const SearchKey &key) {
  return locked([&]() -> std::optional<StoredSearch> {
    SQLite::Statement row(*database_, std::string("SELECT id, report, copies FROM searches") + keyMatches);
    bindKey(row, key);
    if (!row.executeStep())
      return std::nullopt;
    StoredSearch search{.copies = row.getColumn(2).getString()};
    parse(row.getColumn(1), search.report);
    SQLite::Statement trials(*database_, "SELECT trial FROM trials WHERE search = ? ORDER BY ordinal");
    trials.bind(1, row.getColumn(0).getInt64());
    while (trials.executeStep())
      parse(trials.getColumn(0), *search.report.add_trials());
    return search;
  });
}

void Store::save(const SearchKey &key, const v1::TuneRequest &conditions, const StoredSearch &search) {
  v1::FunctionReport summary = search.report;
  summary.clear_trials();
  locked([&] {
    SQLite::Transaction transaction(*database_);
    SQLite::Statement erase(*database_, std::string("DELETE FROM searches") + keyMatches);
    bindKey(erase, key);
    erase.exec();

    SQLite::Statement insert(
        *database_, "INSERT INTO searches (fingerprint, conditions, cpu_model, llvm_version, "
                    "request, function, settled, copies, report) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    bindKey(insert, key);
    bindMessage(insert, 5, conditions);
    insert.bind(6, summary.name());
    insert.bind(7, static_cast<int>(summary.settled()));
    insert.bind(8, search.copies);
    bindMessage(insert, 9, summary);
    insert.exec();
    insertDetails(*database_, database_->getLastInsertRowid(), search.report);
    transaction.commit();
  });
}

std::uint64_t Store::countSettled() {
  return locked(
      [&] { return database_->execAndGet("SELECT count(*) FROM searches WHERE settled").getInt64(); });
}

} // namespace looptune
