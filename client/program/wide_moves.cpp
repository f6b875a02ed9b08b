// A *wide move* gives one setting to all those loops of a file that have no winner of their own. Each may
// be too small to be tuned or timed, so they are timed as one group.
#include "client/program/tuning.h"
#include "passes/hint/settings.h"
#include "support/target/target.h"

namespace looptune {
namespace {

/// A loop with less of the run could not earn its entry.
constexpr double leastLoopShare = 0.001;
/// With less of the run, the loops would have to gain a third for the program to gain 1%.
constexpr double leastFileShare = 0.04;
/// Each file costs a compile for each move.
constexpr std::size_t mostFiles = 6;

using Hints = std::map<Mark, Settings>;

class WideMoves {
public:
  WideMoves(const Builder &builder, const std::vector<RecordedWorkload> &workloads, const Lock &carried,
            const Choice &winners, Candidates &candidates)
      : builder_(builder), workloads_(workloads), candidates_(candidates) {
    for (const auto &[group, option] : winners)
      std::ranges::for_each(candidates.groups[group].marks, [&](Mark mark) { take(mark); });
    for (const LockEntry &entry : carried)
      take(builder.loopOf(entry)->mark);
  }

  void add(bool guards) {
    std::map<std::string, std::set<Mark>> byFile;
    for (const auto &[mark, loop] : builder_.loops())
      if (loop.isOptimized() && !loop.written && isFree(mark) && shareOf(mark, workloads_) >= leastLoopShare)
        byFile[loop.identity.file].insert(mark);
    std::multimap<double, Group, std::greater<>> ranked;
    for (const auto &[file, marks] : byFile) {
      Group group{.isWideMove = true};
      for (const Hints &move : {copiesForCpu(marks, guards), scalar(marks, false), scalar(marks, true),
                                resized(marks, 0.5), resized(marks, 2)})
        addOption(move, marks, group);
      if (!group.options.empty())
        ranked.emplace(shareOfAll(group.marks), std::move(group));
    }
    for (std::size_t rank = 0; auto &[share, group] : ranked)
      if (rank++ < mostFiles) {
        for (const Mark mark : group.marks)
          candidates_.minorShares.emplace(mark, shareOf(mark, workloads_));
        candidates_.groups.push_back(std::move(group));
      }
  }

private:
  [[nodiscard]] const ListedLoop &loopAt(Mark mark) const { return builder_.loops().at(mark); }

  void take(Mark mark) {
    taken_.insert(mark);
    for (; builder_.loops().contains(mark); mark = loopAt(mark).parent)
      aroundTaken_.insert(mark);
  }

  /// Whether no other hint may go on the loop, inside it or around it.
  [[nodiscard]] bool isFree(Mark mark) const {
    for (Mark around = mark; around != 0; around = loopAt(around).parent)
      if (taken_.contains(around))
        return false;
    return !aroundTaken_.contains(mark);
  }

  [[nodiscard]] double shareOfAll(const std::set<Mark> &marks) const {
    double share = 0;
    for (const Mark mark : marks)
      share += shareOf(mark, workloads_);
    return share;
  }

  [[nodiscard]] Hints scalar(const std::set<Mark> &marks, bool onlyIfGathering) const {
    Hints hints;
    for (const Mark mark : marks)
      if (loopAt(mark).width > 1 && (loopAt(mark).gathers || !onlyIfGathering))
        hints[mark] = {.vectorize = Settings::Switch::Off, .interleave = 1};
    return hints;
  }

  [[nodiscard]] Hints resized(const std::set<Mark> &marks, double factor) const {
    constexpr unsigned widest = 64;
    Hints hints;
    for (const Mark mark : marks)
      if (const auto width = static_cast<unsigned>(loopAt(mark).width * factor);
          loopAt(mark).width > 1 && width > 1 && width <= widest)
        hints[mark] = {.width = width};
    return hints;
  }

  /// The test is made as far out as the loop is free. A build for a named CPU has its instructions already.
  [[nodiscard]] Hints copiesForCpu(const std::set<Mark> &marks, bool guards) const {
    Hints hints;
    for (Mark mark : guards &&host::level() > 0 ? marks : std::set<Mark>()) {
      if (loopAt(mark).target.find(std::string(" ") + hostTarget.baseline) == std::string::npos)
        continue;
      while (loopAt(mark).parent != 0 && isFree(loopAt(mark).parent) && !loopAt(loopAt(mark).parent).written)
        mark = loopAt(mark).parent;
      hints[mark] = {.cpuLevel = host::level()};
    }
    return hints;
  }

  void addOption(const Hints &move, const std::set<Mark> &marks, Group &group) const {
    Option option;
    std::set<Mark> reached;
    for (const auto &[mark, settings] : move) {
      const Dialect dialect = isFortran(loopAt(mark).source) ? Dialect::Fortran : Dialect::Clang;
      option.hints[mark] = entryFor(loopAt(mark), toHint(settings, dialect), builder_.root());
      reached.insert(mark);
    }
    for (const Mark mark : marks)
      for (Mark around = mark; around != 0; around = loopAt(around).parent)
        if (move.contains(around))
          reached.insert(mark);
    if (shareOfAll(reached) < leastFileShare ||
        std::ranges::any_of(group.options, [&](const Option &each) { return hasSameHints(each, option); }))
      return;
    group.marks.merge(reached);
    group.options.push_back(std::move(option));
  }

  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
  Candidates &candidates_;
  std::set<Mark> taken_;
  std::set<Mark> aroundTaken_;
};

} // namespace

void addWideMoves(const Builder &builder, const std::vector<RecordedWorkload> &workloads, const Lock &carried,
                  const Choice &winners, bool guards, Candidates &candidates) {
  WideMoves(builder, workloads, carried, winners, candidates).add(guards);
}

} // namespace looptune
