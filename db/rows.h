// Between a v1::StoredAnswer and its rows.
#pragma once

#include "looptune/v1/store.pb.h"

#include <SQLiteCpp/SQLiteCpp.h>

namespace looptune {

/// The start of a query whose rows readAnswer takes.
std::string selectAnswers();

/// `whole` adds trials and samples. The report of a damaged answer has only an error.
v1::StoredAnswer readAnswer(SQLite::Database &database, const SQLite::Statement &row, bool whole);
/// Replaces what its key had.
void writeAnswer(SQLite::Database &database, v1::StoredAnswer answer);
std::string keyOf(const v1::StoredAnswer &answer);

} // namespace looptune
