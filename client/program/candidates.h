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
  /// The loops whose restrictable parameters are taken as `restrict`. Only advice has any.
  std::set<Mark> restricted;
};

/// An option that needs something of the user.
struct Proposal {
  Option option;
  /// The loop that it is told at.
  Mark mark = 0;
  /// All but the figures and the text.
  v1::Advice advice;
  /// What the user must do, and what that assumes.
  std::string action;
  std::string proviso;
};

/// Some loops that are timed as one, and the hints that they might get.
struct Group {
  std::set<Mark> marks;
  std::vector<Option> options;
  std::vector<Proposal> proposals;
  /// The loops that compile differently when they are lifted, or whose replay does not match their time.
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
  /// Why the lock's entry for a loop is unsafe on the recorded data.
  std::map<Mark, std::string> objections;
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
