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

/// Keeps winners and trials in SQLite. Thread-safe, and on a local disk reads never wait for writes. Throws
/// std::runtime_error, naming the file. A write is on disk when it returns, and changes nothing if it throws.
class Store {
public:
  /// Creates or migrates the file if necessary.
  static Store open(const std::filesystem::path &file);
  ~Store();

  /// Returns the answer, with its trials, for `wanted`'s fingerprint, conditions and machine. That is either
  /// the owner's own answer, or a settled one that no other client's code can have influenced.
  std::optional<v1::StoredAnswer> find(const v1::StoredAnswer &wanted);
  /// Returns a few winners on the same CPU that cannot be served, since they come from another LLVM or
  /// another client. `formerConditions` is the digest of the conditions as an earlier release computed it.
  std::vector<v1::StoredAnswer> earlierWinners(const v1::StoredAnswer &wanted,
                                               const std::string &formerConditions = "");
  /// Returns a few recent answers of the owner's or the daemon's user, on the same CPU, in which nest hints
  /// won on a loop with this LoopModel.nest_place.
  std::vector<v1::StoredAnswer> similarNests(const v1::StoredAnswer &wanted, const std::string &place);
  /// Dates the answer, stores it in place of any with the same key, and returns the key. An unsettled answer
  /// does not replace a settled one; the result is then empty.
  std::string save(v1::StoredAnswer answer);

  std::optional<v1::StoredAnswer> lookUp(const v1::LookUpRequest &request);
  v1::StoredAnswers list(const v1::ListRequest &request);
  v1::Changes merge(const v1::StoredAnswers &incoming);
  v1::Changes prune(double olderThanSeconds);
  std::uint64_t countSettled();

  [[nodiscard]] const std::filesystem::path &file() const { return file_; }

private:
  Store(std::filesystem::path file, std::unique_ptr<SQLite::Database> writer, bool shared);

  template <typename Action>
  auto reading(Action action);
  template <typename Action>
  auto writing(Action action);

  std::filesystem::path file_;
  /// Other hosts may be using the file.
  bool shared_;
  std::mutex writerMutex_;
  std::unique_ptr<SQLite::Database> writer_;
  std::mutex readersMutex_;
  std::vector<std::unique_ptr<SQLite::Database>> idleReaders_;
};

} // namespace looptune
