#pragma once

#include "looptune/v1/service.pb.h"

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

namespace SQLite { // NOLINT(readability-identifier-naming)
class Database;
}

namespace looptune {

/// All that an answer depends on.
struct SearchKey {
  std::string fingerprint;
  std::string conditions;
  v1::Machine machine;
};

struct StoredSearch {
  /// With its trials.
  v1::FunctionReport report;
  std::string copies;
};

/// Winners and trials, in SQLite. Thread-safe. Throws std::runtime_error, naming the file.
class Store {
public:
  explicit Store(std::filesystem::path file);
  ~Store();

  std::optional<StoredSearch> find(const SearchKey &key);
  /// Replaces what the key had. It is on disk when this returns.
  void save(const SearchKey &key, const v1::TuneRequest &conditions, const StoredSearch &search);
  std::uint64_t countSettled();

  [[nodiscard]] const std::filesystem::path &file() const { return file_; }

private:
  template <typename Action>
  auto locked(Action action);

  std::filesystem::path file_;
  std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
};

} // namespace looptune
