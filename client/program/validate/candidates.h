#pragma once

#include "looptune/v1/program.pb.h"
#include "passes/formats/listing.h"
#include "support/decision_log.h"
#include "support/race/statistics.h"

#include <functional>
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
  /// What the replay found of each guard.
  std::map<Mark, v1::Guard> guards;
  /// The units that clang compiles for it, in a build that otherwise has its own compiler.
  std::set<std::size_t> handedOver;
};

/// Whether any of the hints may reorder floating point.
bool reorders(const Option &option);
bool hasSameHints(const Option &one, const Option &other);
std::string nameOf(const Option &option);

/// The option that a build uses for each group.
using Choice = std::map<std::size_t, Option>;

std::vector<std::size_t> groupsOf(const Choice &choice);

/// What a user must do to follow some advice.
struct Action {
  bool allowsReassoc = false;
  bool allowsIvdep = false;
  bool allowsClang = false;
  /// The parameters of a function that get `restrict`.
  std::string function;
  Words restricted;
  bool tunesAgain = false;

  [[nodiscard]] std::string text() const;
  auto operator<=>(const Action &) const = default;
};

/// An option that needs the user to act first, as by giving a permission.
struct Proposal {
  Option option;
  /// The loop at which the advice is reported.
  Mark mark = 0;
  /// The advice, still without the program's figures and the text.
  v1::Advice advice;
  Action action;
  /// What the action assumes.
  std::string proviso;
};

/// Some loops that are timed as one, and the hints that they might get.
struct Group {
  std::set<Mark> marks;
  std::vector<Option> options;
  std::vector<Proposal> proposals;
  /// The loops that compile differently when they are lifted, or whose replay does not match their time.
  std::set<Mark> unfaithful;
  /// Its loops are those of one file, and other groups may have them too.
  bool isWideMove = false;

  /// The option that won in the real program, and the speed-up of the group's loops there.
  std::optional<Option> winner;
  std::optional<Speedup> inPlace;
  /// What the wide moves, of all files together, gain the whole program.
  std::optional<Speedup> wholeGain;
  /// Why there is no winner.
  std::string reason;
  /// The same without clauses, if a hint from a replay or from the lock was dropped.
  std::string loss;
  /// How many of the guesses the compiler declined, so that they were never timed.
  std::size_t withheldGuesses = 0;
  /// What the daemon found, if the loops were replayed. It has no trials and no samples.
  v1::FunctionReport replay;
};

/// What is known of the hot loops so far.
struct Candidates {
  std::map<Mark, v1::HotLoop> loops;
  std::vector<Group> groups;
  /// Why the lock's entry for a loop is unsafe on the recorded data.
  std::map<Mark, std::string> objections;
  /// The loops that the optimiser removed before they could be lifted. No hint can act on them either.
  std::set<Mark> optimizedAway;
  /// The hot loops that the budget did not reach, or that were not asked for.
  std::set<Mark> untried;
  /// The shares of the loops of wide moves, which need not be hot.
  std::map<Mark, double> minorShares;
  DecisionLog log;
  /// How long the replays waited for other jobs, which no budget counts.
  double waitedSeconds = 0;

  /// The index of the loop's group, which is made if there is none.
  std::size_t groupOf(Mark mark) {
    const std::size_t found =
        std::ranges::find_if(
            groups, [&](const Group &each) { return !each.isWideMove && each.marks.contains(mark); }) -
        groups.begin();
    if (found == groups.size())
      groups.push_back({{mark}});
    return found;
  }

  /// The group with which the report shows the loop: that of a wide move if one has won, or else its own.
  std::size_t shownGroupOf(Mark mark) {
    const auto wide = std::ranges::find_if(groups, [&](const Group &each) {
      return each.isWideMove && each.winner && each.marks.contains(mark);
    });
    return wide == groups.end() ? groupOf(mark) : wide - groups.begin();
  }

  /// Takes options out of the choice, and gives their groups the reason. With no `unwanted`, all of them go.
  void drop(Choice &choice, const std::string &reason,
            const std::function<bool(std::size_t)> &unwanted = nullptr);

  /// The part of the run that these loops take.
  [[nodiscard]] double shareOf(const std::set<Mark> &marks) const {
    double share = 0;
    for (const Mark mark : marks)
      share += loops.contains(mark)         ? loops.at(mark).share()
               : minorShares.contains(mark) ? minorShares.at(mark)
                                            : 0;
    return share;
  }
};

inline v1::Place placeOf(const ListedLoop &loop) {
  v1::Place place;
  place.set_file(loop.source);
  place.set_line(loop.line);
  place.set_column(loop.column);
  return place;
}

/// As placeOf, but a loop of the C++ library is where the user first calls it.
inline v1::Place usersPlaceOf(ListedLoop loop) {
  if (!loop.userCalls.empty())
    std::tie(loop.source, loop.line, loop.column) =
        std::tie(loop.userCalls[0].source, loop.userCalls[0].line, loop.userCalls[0].column);
  return placeOf(loop);
}

inline LockEntry entryFor(const ListedLoop &loop, const Hint &hint, const std::filesystem::path &root) {
  const v1::Place place = usersPlaceOf(loop);
  return {.loop = loop.identity,
          .target = loop.target,
          .llvm = loop.llvm,
          .hint = hint,
          .place = pathInLock(place.file(), root) + ":" + std::to_string(place.line()) + ":" +
                   std::to_string(place.column())};
}

} // namespace looptune
