#pragma once

#include "client/program/validate/candidates.h"
#include "client/program/validate/program_runner.h"

namespace looptune {

/// One build that holds the options of several choices, and times them as it runs. Choice c is arm c + 1.
///
/// Every option is in a guarded copy there. For one that an ordinary build would apply in place, the last arm
/// is the control: a copy with no hint, which shows whether a copy runs as the nest does.
class SwitchingCopy {
public:
  SwitchingCopy(const Builder &builder, const std::vector<Group> &groups, std::vector<Choice> choices,
                const DecisionLog &log)
      : builder_(builder), groups_(groups), choices_(std::move(choices)), log_(log) {}

  /// By choice and group. An option that cannot be timed in this way gets no rounds.
  std::vector<std::vector<Timings>> race(ProgramRunner &runner, unsigned rounds);

private:
  struct Slot {
    std::size_t group = 0;
    /// The loops that any of its options has a hint for.
    std::set<Mark> hinted;
    bool needsControl = false;
  };

  [[nodiscard]] unsigned arms() const { return choices_.size() + 2; }
  [[nodiscard]] bool canSwitch(const Option &option) const;
  void chooseSlots();
  /// Every arm has an entry for each of the slot's loops, so that all arms part at the same place.
  [[nodiscard]] Lock entriesOf(unsigned slot, unsigned arm) const;
  /// Takes out the options whose arm or control the plugin has refused to make.
  void dropRefused(const Listing &listing);
  void addWorkload(unsigned slot, const std::vector<std::string> &runs, const Profile &profile,
                   unsigned rounds);
  /// Takes out the group's options, or only those that need this arm.
  void drop(std::size_t group, const std::string &reason, std::optional<unsigned> arm = {});

  const Builder &builder_;
  const std::vector<Group> &groups_;
  /// An option that turns out not to be timed is taken out.
  std::vector<Choice> choices_;
  const DecisionLog &log_;
  std::vector<Slot> slots_;
  std::vector<std::vector<Timings>> timings_;
};

} // namespace looptune
