// The store's tables: their migrations, and the conversion between a v1::StoredAnswer and its rows.
#pragma once

#include "looptune/v1/store.pb.h"

#include <SQLiteCpp/SQLiteCpp.h>

namespace looptune {

/// Brings a new or older store up to date, in one transaction. Throws std::runtime_error, and changes
/// nothing, if the file is another program's or a newer looptune's.
void migrate(SQLite::Database &database);

/// Computes a row's key from its fingerprint, conditions, CPU model, LLVM version and owner.
std::string keyFrom(const std::vector<std::string> &parts);
std::string keyOf(const v1::StoredAnswer &answer);

/// Returns the start of a query that selects the columns that readAnswer expects.
std::string selectAnswers();
/// With `whole`, includes trials and samples. If the row is damaged, the report holds only an error.
v1::StoredAnswer readAnswer(SQLite::Database &database, const SQLite::Statement &row, bool whole);
/// Replaces any answer that has the same key.
void writeAnswer(SQLite::Database &database, v1::StoredAnswer answer);

} // namespace looptune
