#pragma once

namespace SQLite { // NOLINT(readability-identifier-naming)
class Database;
}

namespace looptune {

/// Brings a new or older store up to date, in one transaction. Throws std::runtime_error, and changes
/// nothing, if the file is another program's or a newer looptune's.
void migrate(SQLite::Database &database);

} // namespace looptune
