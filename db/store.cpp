#include "db/store.h"

#include "db/schema.h"
#include "support/files.h"

#include <SQLiteCpp/VariadicBind.h>
#include <absl/time/clock.h>

namespace looptune {
namespace {

constexpr int busyMilliseconds = 5000;
constexpr int busyMillisecondsIfShared = 30000;
constexpr const char *hasWinner = " EXISTS (SELECT 1 FROM winners WHERE search = searches.id) ";

std::string dateOf(absl::Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::optional<v1::StoredAnswer> firstOf(SQLite::Database &database, SQLite::Statement &query, bool whole) {
  if (!query.executeStep())
    return std::nullopt;
  v1::StoredAnswer answer = readAnswer(database, query, whole);
  if (answer.report().has_error())
    throw std::runtime_error(answer.report().error().message());
  return answer;
}

std::vector<v1::StoredAnswer> allOf(SQLite::Database &database, SQLite::Statement &query) {
  std::vector<v1::StoredAnswer> found;
  while (query.executeStep())
    found.push_back(readAnswer(database, query, false));
  return found;
}

/// A file beside the store says that it is shared, since the host that exports it sees a local disk.
bool isShared(const std::filesystem::path &file) {
  const std::filesystem::path mark = file.string() + ".shared";
  if (!isLocal(file) && !std::filesystem::exists(mark))
    writeFile(mark, "Several hosts may use this store, so looptune keeps it out of SQLite's WAL mode.\n");
  return std::filesystem::exists(mark);
}

/// Runs `action`, and adds the file's name to any error that it throws.
template <typename Action>
auto namingFile(const std::filesystem::path &file, Action action) {
  try {
    return action();
  } catch (const std::runtime_error &error) {
    throw std::runtime_error("cannot use the store " + file.string() + ": " + error.what());
  }
}

} // namespace

template <typename Action>
auto Store::reading(Action action) {
  constexpr std::size_t mostIdle = 4;
  return namingFile(file_, [&] {
    std::unique_ptr<SQLite::Database> reader;
    if (const std::scoped_lock lock(readersMutex_); !idleReaders_.empty()) {
      reader = std::move(idleReaders_.back());
      idleReaders_.pop_back();
    }
    // A reader must be able to roll back the journal of a host that crashed.
    if (!reader)
      reader = std::make_unique<SQLite::Database>(file_.string(),
                                                  shared_ ? SQLite::OPEN_READWRITE : SQLite::OPEN_READONLY,
                                                  shared_ ? busyMillisecondsIfShared : busyMilliseconds);
    auto result = action(*reader);
    if (const std::scoped_lock lock(readersMutex_); idleReaders_.size() < mostIdle)
      idleReaders_.push_back(std::move(reader));
    return result;
  });
}

template <typename Action>
auto Store::writing(Action action) {
  const std::scoped_lock lock(writerMutex_);
  return namingFile(file_, [&] {
    // Lock now: a deferred transaction would fail at its first write instead of waiting for another writer.
    SQLite::Transaction transaction(*writer_, SQLite::TransactionBehavior::IMMEDIATE);
    auto result = action(*writer_);
    transaction.commit();
    return result;
  });
}

Store Store::open(const std::filesystem::path &file) {
  return namingFile(file, [&] {
    const bool shared = isShared(file);
    auto writer =
        std::make_unique<SQLite::Database>(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE,
                                           shared ? busyMillisecondsIfShared : busyMilliseconds);
    // WAL needs memory that all users of the file share. Under an exclusive lock, SQLite leaves that mode
    // without any.
    if (shared)
      writer->exec("PRAGMA locking_mode = EXCLUSIVE");
    migrate(*writer);
    writer->exec(shared ? "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA"
                        : "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    // The lock goes with the next read.
    if (shared)
      writer->exec("PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_schema");
    writer->exec("PRAGMA foreign_keys = ON");
    return Store(file, std::move(writer), shared);
  });
}

Store::Store(std::filesystem::path file, std::unique_ptr<SQLite::Database> writer, bool shared)
    : file_(std::move(file)), shared_(shared), writer_(std::move(writer)) {}

Store::~Store() = default;

std::optional<v1::StoredAnswer> Store::find(const v1::StoredAnswer &wanted) {
  return reading([&](SQLite::Database &database) {
    SQLite::Statement query(database, selectAnswers() + R"sql(
      WHERE fingerprint = ?1 AND conditions = ?2 AND cpu_model = ?3 AND llvm_version = ?4
        AND (owner = ?5 OR (settled AND (owner = '' OR (question = ?6 AND question != ''))))
      ORDER BY settled DESC, owner = ?5 DESC, updated_at DESC)sql");
    SQLite::bind(query, wanted.fingerprint(), wanted.conditions(), wanted.machine().cpu_model(),
                 wanted.machine().llvm_version(), wanted.owner(), wanted.question());
    return firstOf(database, query, true);
  });
}

std::vector<v1::StoredAnswer> Store::earlierWinners(const v1::StoredAnswer &wanted,
                                                    const std::string &formerConditions) {
  return reading([&](SQLite::Database &database) {
    // Another release of clang may give other IR, so those answers are matched by the function's name.
    SQLite::Statement query(database, selectAnswers() + R"sql(
      WHERE ((fingerprint = ?1 AND (llvm_version != ?4 OR owner != ?5 OR conditions = ?6))
             OR (function = ?2 AND llvm_version != ?4))
        AND cpu_model = ?3 AND)sql" + hasWinner +
                                          "ORDER BY fingerprint = ?1 DESC, updated_at DESC LIMIT 3");
    SQLite::bind(query, wanted.fingerprint(), wanted.report().name(), wanted.machine().cpu_model(),
                 wanted.machine().llvm_version(), wanted.owner(), formerConditions);
    return allOf(database, query);
  });
}

std::vector<v1::StoredAnswer> Store::similarNests(const v1::StoredAnswer &wanted, const std::string &place) {
  return reading([&](SQLite::Database &database) {
    // The place is a digest, so finding its bytes in a report is enough. The range of ids bounds the time.
    SQLite::Statement query(database, selectAnswers() + R"sql(
      WHERE id > (SELECT max(id) FROM searches) - 2000 AND cpu_model = ?1 AND owner IN ('', ?2)
        AND EXISTS (SELECT 1 FROM winners WHERE search = searches.id)
        AND instr(report, CAST(?3 AS BLOB))
      ORDER BY id DESC LIMIT 2)sql");
    SQLite::bind(query, wanted.machine().cpu_model(), wanted.owner(), place);
    return allOf(database, query);
  });
}

std::string Store::save(v1::StoredAnswer answer) {
  answer.set_updated_at(dateOf(absl::Now()));
  return writing([&](SQLite::Database &database) {
    std::string key = keyOf(answer);
    SQLite::Statement settled(database, "SELECT 1 FROM searches WHERE key = ? AND settled");
    settled.bind(1, key);
    if (!answer.report().settled() && settled.executeStep())
      return std::string();
    writeAnswer(database, std::move(answer));
    return key;
  });
}

std::optional<v1::StoredAnswer> Store::lookUp(const v1::LookUpRequest &request) {
  return reading([&](SQLite::Database &database) {
    SQLite::Statement query(database, selectAnswers() + "WHERE key = ?");
    query.bind(1, request.key());
    return firstOf(database, query, request.whole());
  });
}

v1::StoredAnswers Store::list(const v1::ListRequest &request) {
  constexpr std::size_t pageBytes = std::size_t{1} << 20;
  return reading([&](SQLite::Database &database) {
    SQLite::Statement query(database, selectAnswers() + "WHERE key > ?1 AND " +
                                          (request.function().empty() ? "?2 = ''" : "function = ?2") +
                                          " AND (NOT ?3 OR" + hasWinner + ") ORDER BY key");
    SQLite::bind(query, request.after(), request.function(), static_cast<int>(request.winners_only()));
    v1::StoredAnswers page;
    for (std::size_t bytes = 0; page.next().empty() && query.executeStep();) {
      const v1::StoredAnswer &answer = *page.add_answers() = readAnswer(database, query, request.whole());
      bytes += answer.ByteSizeLong();
      if (bytes > pageBytes)
        page.set_next(answer.key());
    }
    return page;
  });
}

v1::Changes Store::merge(const v1::StoredAnswers &incoming) {
  return writing([&](SQLite::Database &database) {
    v1::Changes changes;
    for (const v1::StoredAnswer &answer : incoming.answers()) {
      SQLite::Statement ours(database, "SELECT (settled, updated_at) >= (?, ?) FROM searches WHERE key = ?");
      SQLite::bind(ours, static_cast<int>(answer.report().settled()), answer.updated_at(), keyOf(answer));
      const bool known = ours.executeStep();
      if (known && ours.getColumn(0).getInt() != 0) {
        changes.set_kept(changes.kept() + 1);
        continue;
      }
      ours.reset();
      writeAnswer(database, answer);
      known ? changes.set_replaced(changes.replaced() + 1) : changes.set_added(changes.added() + 1);
    }
    return changes;
  });
}

v1::Changes Store::prune(double olderThanSeconds) {
  constexpr double aThousandYears = 3e10;
  const v1::Changes changes = writing([&](SQLite::Database &database) {
    SQLite::Statement erase(database,
                            std::string("DELETE FROM searches WHERE updated_at <= ? AND NOT") + hasWinner);
    erase.bind(1, dateOf(absl::Now() - absl::Seconds(std::min(olderThanSeconds, aThousandYears))));
    v1::Changes counted;
    counted.set_removed(erase.exec());
    counted.set_kept(database.execAndGet("SELECT count(*) FROM searches").getInt64());
    return counted;
  });
  // On a full disk the file cannot shrink, but its free pages are used again.
  if (const std::scoped_lock lock(writerMutex_); changes.removed() > 0)
    std::ignore = writer_->tryExec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  return changes;
}

std::uint64_t Store::countSettled() {
  return reading([](SQLite::Database &database) {
    return database.execAndGet("SELECT count(*) FROM searches WHERE settled = 1").getInt64();
  });
}

} // namespace looptune
