// looptune.lock: the hints that a build applies. docs/lock.md describes the format.
#pragma once

#include "passes/hint/hint.h"

#include <filesystem>
#include <optional>

namespace looptune {

constexpr const char *lockName = "looptune.lock";

/// In the target of a file that is handed over, this comes before the name of the build's own compiler.
constexpr std::string_view insteadOf = " instead of ";

/// In place of a file, a crate that cargo has fetched is named by this and its name, in any version.
constexpr std::string_view cratePrefix = "crate:";

/// Names one loop of one compiled function, in any checkout, whatever is edited around it.
struct LoopIdentity {
  /// The linkage name.
  std::string function;
  /// The file that was compiled, relative to the lock. It tells functions apart only if they are internal.
  std::string file;
  /// A digest of the loop's nest, of all that the nest calls, and of the loop's position in it.
  std::string code;
  /// The loop's index among those of its function that have the same `code`.
  unsigned ordinal = 0;

  auto operator<=>(const LoopIdentity &) const = default;

  /// Whether a lock entry with the identity `entry` refers to this loop.
  [[nodiscard]] bool isMeantBy(const LoopIdentity &entry, bool internal) const {
    return function == entry.function && code == entry.code && ordinal == entry.ordinal &&
           (!internal || file == entry.file);
  }
};

struct LockEntry {
  LoopIdentity loop;
  /// The triple, CPU, optimisation level and instruction sets that the loop is compiled for.
  std::string target;
  std::string llvm;
  Hint hint;
  bool reassoc = false;
  bool ivdep = false;
  /// The files, relative to the lock, that clang compiles in place of the compiler that `target` names.
  std::vector<std::string> handedOver;
  /// If not 0, the hint holds only on this model of CPU, as modelNumber names it. See lock_cpus.h.
  unsigned onlyOn = 0;

  // The rest does not change what is built.
  std::string place;
  double speedup = 0;
  std::vector<double> tripCounts;
  std::string measuredOn;
  /// The error that the user accepted for a reassoc entry, if not the default. Tuning again reuses it.
  double tolerance = 0;
  /// False for an entry from a release whose targets named no options. It holds under any of them.
  bool namesOptions = true;
  /// A digest of the macros and other flags that `loop.file` was compiled with, or empty if they are not
  /// known. A loop that is missing under other flags may well be there under these.
  std::string flags;

  [[nodiscard]] bool isFor(const std::string &built) const {
    return built == target || (!namesOptions && built.starts_with(target + " -"));
  }
  /// The compiler that its files are taken from, as in "gcc 12.2.0"; empty if they are not.
  [[nodiscard]] std::string replacedCompiler() const;
  /// Such a crate is handed over only because rustc cannot load the plugin. LLVM compiles it either way.
  [[nodiscard]] bool isForRust() const { return replacedCompiler().starts_with("rustc "); }
  /// Whether it has no hint, and only ties a hand-over to the code of a hot loop.
  [[nodiscard]] bool onlyHandsOver() const { return hint.empty() && !handedOver.empty(); }
  /// Whether it only keeps the loop's entry for all CPUs from one of them.
  [[nodiscard]] bool isExemption() const { return hint.empty() && onlyOn != 0 && speedup <= 1; }
};

struct LockError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Lock = std::vector<LockEntry>;

/// Throws LockError, which gives `name` and the line.
Lock parseLock(std::string_view text, const std::string &name);
/// A file that does not exist is an empty lock.
Lock readLock(const std::filesystem::path &file);
/// Writes the entries sorted, so that equal locks have equal text.
std::string formatLock(Lock lock);

/// The nearest lock in `folder` or above it.
std::optional<std::filesystem::path> findLock(const std::filesystem::path &folder);
/// The path as written in a lock in `root`: relative, unless the two share only the root directory.
std::string pathInLock(const std::filesystem::path &file, const std::filesystem::path &root);

} // namespace looptune
