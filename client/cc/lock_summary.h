#pragma once

#include "support/process.h"

namespace looptune {

/// What the launcher needs of a lock.
struct LockSummary {
  /// A digest of the plugin and the entries. It leaves out their speed-ups and places, which do not change
  /// the code.
  std::string stamp;
  /// The versions of LLVM that the lock has entries for.
  Words versions;
  /// For each file that is handed over, a digest of its path and of the compiler that it is taken from. Each
  /// such compiler also has one with an empty path, and so has "rustc" if any release of it is among them.
  Words handedOver;
};

std::string handOverDigest(const std::string &file, const std::string &identity);

/// The summary is cached in the state folder, since parsing a long lock takes longer than a small compile.
/// Throws std::exception if the lock cannot be read.
LockSummary summarizeLock(const std::filesystem::path &file, const std::filesystem::path &state);

} // namespace looptune
