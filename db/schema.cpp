#include "db/schema.h"

#include "support/digest.h"

#include <absl/strings/str_cat.h>

#include <array>
#include <span>
#include <sqlite3.h>

namespace looptune {
namespace {

/// The letters "LOOP" in ASCII.
constexpr int applicationId = 0x4C4F4F50;

/// Entry i leads from version i to version i + 1. A released entry never changes.
constexpr std::array migrations{R"sql(
  -- One row for each problem that was searched. The next four columns are all that its answer depends on.
  CREATE TABLE searches (
    id INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,   -- of the kernel's IR, without names, paths and lines
    conditions TEXT NOT NULL,    -- a digest of compile options, workloads, selected loops and what was allowed
    cpu_model TEXT NOT NULL,
    llvm_version TEXT NOT NULL,
    request BLOB NOT NULL,       -- looptune.v1.TuneRequest without the module: the conditions in full
    function TEXT NOT NULL,      -- for people; no part of the key
    settled INTEGER NOT NULL,    -- if 0, only the trials count
    copies TEXT NOT NULL,        -- a digest of the other compiled copies that the winners were checked on
    report BLOB NOT NULL,        -- looptune.v1.FunctionReport without its trials
    updated_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    UNIQUE (fingerprint, conditions, cpu_model, llvm_version)
  ) STRICT;

  CREATE TABLE winners (
    search INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    loop INTEGER NOT NULL,
    hint TEXT NOT NULL,          -- in LLVM's spelling
    speedup REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    reassoc INTEGER NOT NULL,
    ivdep INTEGER NOT NULL,
    PRIMARY KEY (search, loop)
  ) STRICT;

  CREATE TABLE trials (
    search INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    search_speedup REAL NOT NULL,
    trial BLOB NOT NULL,         -- looptune.v1.Trial
    PRIMARY KEY (search, ordinal)
  ) STRICT;
)sql",
                                R"sql(
  -- Each client that is not the daemon's own user gets rows of its own. See looptune.v1.StoredAnswer.
  CREATE TABLE owned_searches (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    fingerprint TEXT NOT NULL,
    conditions TEXT NOT NULL,
    cpu_model TEXT NOT NULL,
    llvm_version TEXT NOT NULL,
    owner TEXT NOT NULL,
    question TEXT NOT NULL,
    function TEXT NOT NULL,
    settled INTEGER NOT NULL,
    copies TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    request BLOB NOT NULL,
    report BLOB NOT NULL,
    UNIQUE (fingerprint, conditions, cpu_model, llvm_version, owner)
  ) STRICT;
  INSERT INTO owned_searches
    SELECT id, key_of(fingerprint, conditions, cpu_model, llvm_version, ''), fingerprint, conditions, cpu_model,
           llvm_version, '', '', function, settled, copies, updated_at, request, report FROM searches;
  DROP TABLE searches;
  ALTER TABLE owned_searches RENAME TO searches;
  CREATE INDEX searches_by_function ON searches (function);
  CREATE INDEX searches_by_settled ON searches (settled);
)sql"};

void keyInSql(sqlite3_context *context, int count, sqlite3_value **values) {
  std::vector<std::string> parts;
  for (sqlite3_value *value : std::span(values, count))
    parts.emplace_back(reinterpret_cast<const char *>(sqlite3_value_text(value)));
  sqlite3_result_text(context, keyFrom(parts).c_str(), -1, SQLITE_TRANSIENT);
}

} // namespace

std::string keyFrom(const std::vector<std::string> &parts) {
  constexpr std::size_t digits = 24;
  std::string all;
  for (const std::string &part : parts)
    absl::StrAppend(&all, part.size(), ":", part);
  return sha256(all).substr(0, digits);
}

void migrate(SQLite::Database &database) {
  // A migration may drop a table to rebuild it, which must not delete the rows that refer to it.
  database.exec("PRAGMA foreign_keys = OFF");
  database.createFunction("key_of", -1, true, nullptr, keyInSql);
  SQLite::Transaction transaction(database);
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  const bool empty = database.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0;
  if (!empty && (database.execAndGet("PRAGMA application_id").getInt() != applicationId || version < 0))
    throw std::runtime_error("it is not a looptune store");
  if (version > std::ssize(migrations))
    throw std::runtime_error(absl::StrCat(
        "it has version ", version, ", from a newer looptune; this one reads up to ", migrations.size()));
  if (version == std::ssize(migrations))
    return;
  for (std::size_t step = version; step < migrations.size(); ++step)
    database.exec(migrations.at(step));
  database.exec(
      absl::StrCat("PRAGMA application_id = ", applicationId, "; PRAGMA user_version = ", migrations.size()));
  transaction.commit();
}

} // namespace looptune
