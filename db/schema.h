#pragma once

#include <string>
#include <vector>

namespace SQLite { // NOLINT(readability-identifier-naming)
class Database;
}

namespace looptune {

/// A row's key, from its fingerprint, conditions, CPU model, LLVM version and owner.
std::string keyFrom(const std::vector<std::string> &parts);

/// Brings a new or older store up to date, in one transaction. Throws std::runtime_error, and changes
/// nothing, if the file is another program's or a newer looptune's.
void migrate(SQLite::Database &database);

} // namespace looptune
