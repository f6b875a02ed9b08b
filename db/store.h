#pragma once

#include "looptune/v1/store.pb.h"

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

namespace SQLite { // NOLINT(readability-identifier-naming)
class Database;
}

namespace looptune {

/// Winners and trials, in SQLite. Thread-safe, and a read waits for no write. Throws std::runtime_error,
/// naming the file. A write is on disk when it returns, and changes nothing if it throws.
class Store {
public:
  explicit Store(std::filesystem::path file);
  ~Store();

  /// The answer that `wanted`'s owner may have for its fingerprint, conditions and machine: its own, or a
  /// settled one that no other client's code can have had a part in. With its trials.
  std::optional<v1::StoredAnswer> find(const v1::StoredAnswer &wanted);
  /// A few winners on that CPU which cannot be served: of another LLVM, or of another client.
  /// `formerConditions` is what an earlier release would have had for its conditions.
  std::vector<v1::StoredAnswer> earlierWinners(const v1::StoredAnswer &wanted,
                                               const std::string &formerConditions = "");
  /// Dates it, and replaces what its key had. Returns the key; or none, if only that was settled and so
  /// stays.
  std::string save(v1::StoredAnswer answer);

  std::optional<v1::StoredAnswer> lookUp(const v1::LookUpRequest &request);
  v1::StoredAnswers list(const v1::ListRequest &request);
  v1::Changes merge(const v1::StoredAnswers &incoming);
  v1::Changes prune(double olderThanSeconds);
  std::uint64_t countSettled();

  [[nodiscard]] const std::filesystem::path &file() const { return file_; }

private:
  template <typename Action>
  auto naming(Action action);
  template <typename Action>
  auto reading(Action action);
  template <typename Action>
  auto writing(Action action);

  std::filesystem::path file_;
  std::mutex writerMutex_;
  std::unique_ptr<SQLite::Database> writer_;
  std::mutex readersMutex_;
  std::vector<std::unique_ptr<SQLite::Database>> idleReaders_;
};

} // namespace looptune
