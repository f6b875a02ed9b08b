#pragma once

#include "looptune/v1/program.pb.h"
#include "passes/hint/listing.h"

#include <set>

namespace looptune {

/// Hints that were measured together.
struct Option {
  enum class Origin : std::uint8_t { Lock, Replay, Guess };

  Origin origin = Origin::Guess;
  std::map<Mark, LockEntry> hints;
  std::optional<v1::Speedup> inReplay;
};

/// Some loops that are timed as one, and the hints that they might get.
struct Group {
  std::set<Mark> marks;
  std::vector<Option> options;
  /// The loops that compile differently when they are lifted.
  std::set<Mark> unfaithful;

  /// What the real program made of them.
  std::optional<Option> winner;
  std::optional<v1::Speedup> inPlace;
  /// Why there is no winner.
  std::string reason;
};

/// What is known of the hot loops so far.
struct Candidates {
  std::map<Mark, v1::HotLoop> loops;
  std::vector<Group> groups;
};

constexpr const char *noLoopLeft = "the optimiser replaces it, or loses track of it, before it can be lifted";

inline v1::Place placeOf(const ListedLoop &loop) {
  v1::Place place;
  place.set_file(loop.source);
  place.set_line(loop.line);
  place.set_column(loop.column);
  return place;
}

inline LockEntry entryFor(const ListedLoop &loop, const Hint &hint, const std::filesystem::path &root) {
  return {.loop = loop.identity,
          .target = loop.target,
          .llvm = loop.llvm,
          .hint = hint,
          .place = pathInLock(loop.source, root) + ":" + std::to_string(loop.line) + ":" +
                   std::to_string(loop.column)};
}

} // namespace looptune
