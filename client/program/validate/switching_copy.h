#pragma once

#include "client/program/validate/candidates.h"
#include "client/program/validate/program_runner.h"

namespace looptune {

/// One build that holds the options of several choices, and times them as it runs. Choice c is arm c + 1, and
/// the last arm is the control: a copy of each nest with no hint.
class SwitchingCopy {
public:
  /// It leaves out each group that would not run in a copy as it does in an ordinary build.
  SwitchingCopy(const Builder &builder, const std::vector<Group> &groups, const std::vector<Choice> &choices)
      : builder_(builder), groups_(groups), choices_(choices) {}

  /// By choice and group. A group that cannot be timed in this way gets no rounds.
  std::vector<std::vector<Timings>> race(ProgramRunner &runner, unsigned rounds);

private:
  struct Slot {
    std::size_t group = 0;
    /// The loops that any of its options has a hint for.
    std::set<Mark> hinted;
  };

  [[nodiscard]] unsigned arms() const { return choices_.size() + 2; }
  [[nodiscard]] bool canSwitch(const Option &option) const;
  void chooseSlots(const ProgramRunner &runner);
  [[nodiscard]] Lock lock() const;
  /// Returns false if the group cannot be timed on this workload.
  bool addWorkload(unsigned slot, const std::vector<std::string> &runs, const Profile &profile,
                   unsigned rounds, std::vector<std::vector<Timings>> &timings) const;

  const Builder &builder_;
  const std::vector<Group> &groups_;
  const std::vector<Choice> &choices_;
  std::vector<Slot> slots_;
};

} // namespace looptune
