#include "client/program/contest.h"

#include "client/cli/report/progress_bar.h"
#include "client/cli/report/words.h"
#include "proto/statistics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace looptune {
namespace {

using Origin = Option::Origin;
class Contest {
public:
  Contest(Rivals &rivals, double minGain, const Deadline &deadline, std::vector<Group> &groups,
          v1::ProgramReport &report)
      : rivals_(rivals), track_(rivals.track), minGain_(minGain), deadline_(deadline), groups_(groups),
        report_(report) {}

  void run() {
    const Choice chosen = choose();
    Choice choice = confirm(chosen);
    // An entry must not be lost to a challenger that then fails.
    const std::size_t confirmed = choice.size();
    for (const auto &[group, option] : chosen)
      if (option.origin != Origin::Lock && groups_[group].options[0].origin == Origin::Lock)
        choice.try_emplace(group, groups_[group].options[0]);
    if (choice.size() > confirmed)
      choice = confirm(vetted(std::move(choice)));
    if (!choice.empty() && isSlower(choice, 0.99)) {
      // What the sampled runs could not vouch for goes first.
      const std::size_t before = choice.size();
      drop(choice, "with it, the whole program measured slower",
           [&](std::size_t group) { return groups_[group].inPlace.value_or(v1::Speedup()).low() <= 1; });
      if (!choice.empty() && ((choice.size() == before && wholeIsSurelySlower_) || isSlower(choice, 0.98)))
        drop(choice, "with the hints, the whole program measured slower", [](std::size_t) { return true; });
    }
    if (choice.empty())
      report_.clear_speedup();
    for (int index = 0; index < report_.workloads_size(); ++index) {
      report_.mutable_workloads(index)->set_seconds(track_.secondsOf(index));
      if (choice.empty())
        report_.mutable_workloads(index)->clear_speedup();
    }
    for (auto &[group, option] : choice)
      groups_[group].winner = option;
    if (!choice.empty())
      describeOutputs(choice);
  }

private:
  void tell(const char *phase, double fraction) {
    v1::Progress progress;
    progress.set_function("the program");
    progress.set_phase(phase);
    progress.set_fraction(fraction);
    bar_.show(progress);
  }

  void drop(Choice &choice, const std::string &reason, const std::function<bool(std::size_t)> &unwanted) {
    std::erase_if(choice, [&](const auto &each) {
      if (!unwanted(each.first))
        return false;
      groups_[each.first].reason = absl::StrCat(nameOf(each.second), " is dropped: ", reason);
      return true;
    });
  }

  /// Takes out the options that cause a fault, found by halving. Returns whether there were any.
  bool sift(Choice &choice, const std::function<std::string(const Choice &)> &faultOf) {
    const std::string fault = choice.empty() ? "" : faultOf(choice);
    if (fault.empty())
      return false;
    Choice half(choice.begin(), std::next(choice.begin(), std::ssize(choice) / 2));
    const std::size_t before = choice.size();
    if (before > 1) {
      choice.erase(choice.begin(), std::next(choice.begin(), std::ssize(half)));
      sift(half, faultOf);
      sift(choice, faultOf);
      choice.merge(half);
    }
    if (choice.size() < before)
      sift(choice, faultOf);
    else
      drop(choice, "with it, " + fault, [](std::size_t) { return true; });
    return true;
  }

  [[nodiscard]] std::string crashWith(const Choice &choice) const {
    try {
      std::ignore = rivals_.buildOf(choice);
      return "";
    } catch (const CompilerCrash &crash) {
      // If the carried entries alone do it, no option is to blame, and this ends the command.
      std::ignore = rivals_.buildOf({});
      return "the compiler crashes on " + crash.file;
    }
  }

  /// Takes out the options that change what a workload does.
  void vet(Choice &choice, bool endsAlone) {
    if (sift(choice, [&](const Choice &part) {
          return track_.differenceIn(rivals_.buildOf(part, endsAlone), endsAlone);
        }))
      report_.add_notes(
          "a hint that should change no result was dropped because it did: LLVM has a fault, a promise of "
          "ivdep is untrue, or the program has undefined behaviour or a race");
  }

  /// Hints that may reorder floating point may change the outputs, so the others are judged without them.
  Choice vetted(Choice choice) {
    sift(choice, [&](const Choice &part) { return crashWith(part); });
    for (const auto &[mark, reason] : Builder::withheldIn(rivals_.objectsOf(choice)))
      drop(choice, reason, [&](std::size_t group) { return groups_[group].marks.contains(mark); });
    Choice reordering;
    for (const auto &each : choice)
      if (reorders(each.second))
        reordering.insert(each);
    std::erase_if(choice, [](const auto &each) { return reorders(each.second); });
    vet(choice, false);
    if (!reordering.empty()) {
      choice.merge(reordering);
      vet(choice, true);
    }
    return choice;
  }

  /// One build has every group's first option, the next its second, and so on.
  std::vector<Choice> heats() {
    std::vector<Choice> heats;
    for (std::size_t rank = 0;; ++rank) {
      Choice heat;
      for (std::size_t group = 0; group < groups_.size(); ++group)
        if (rank < groups_[group].options.size())
          heat[group] = groups_[group].options[rank];
      // Three more builds and races are to come.
      if (heat.empty() || (rank > 0 && deadline_.left() < 4 * heatSeconds_))
        return heats;
      const Stopwatch watch;
      tell("building and checking candidates", 0.1 * static_cast<double>(rank));
      heats.push_back(vetted(std::move(heat)));
      heatSeconds_ = watch.seconds();
    }
  }

  Choice choose() {
    constexpr double incumbency = 1.1;
    const std::vector<Choice> all = heats();
    if (all.empty())
      return {};
    if (all.size() == 1 &&
        std::ranges::none_of(all[0], [](const auto &each) { return each.second.origin == Origin::Guess; }))
      return all[0];
    tell("choosing among candidates", 0.4);
    const auto speedups = rivals_.sample(all, (deadline_.left() - (2 * heatSeconds_)) / 3, false);
    Choice best;
    std::map<std::size_t, double> scores;
    for (std::size_t heat = 0; heat < all.size(); ++heat)
      for (const auto &[group, option] : all[heat]) {
        // Only a guess has to prove itself here. The others go on, and are judged afresh.
        const std::optional<GroupSpeedup> &speedup = speedups[heat][group];
        const double estimate = speedup ? speedup->overall.estimate() : 1;
        if (option.origin == Origin::Guess && estimate < 1 + (2 * minGain_))
          continue;
        const double score = estimate * (option.origin == Origin::Lock ? incumbency : 1);
        if (score > scores[group]) {
          scores[group] = score;
          best[group] = option;
        }
      }
    return vetted(std::move(best));
  }

  /// A guess has no replay behind it, and must clear a higher bar.
  [[nodiscard]] bool confirms(const v1::Speedup &speedup, const Option &option) const {
    return speedup.low() > (option.origin == Origin::Guess ? 1 + minGain_ : 1) &&
           speedup.estimate() > 1 + minGain_;
  }

  /// An entry goes only on evidence, or noise would keep changing the lock.
  [[nodiscard]] bool stands(const Option &entry, const v1::Speedup &speedup) const {
    return speedup.estimate() > 1 - minGain_ &&
           speedup.high() > std::min(entry.hints.begin()->second.speedup, 1 + minGain_);
  }

  /// Drops those of the groups that the program's own time does not confirm, each in a build by itself.
  void confirmAlone(Choice &choice, const std::vector<std::size_t> &groups) {
    std::vector<Choice> singles;
    for (const std::size_t group : groups)
      singles.push_back({{group, choice.at(group)}});
    const auto ratios = rivals_.time(singles, (deadline_.left() - heatSeconds_) / 2, true);
    for (std::size_t index = 0; index < groups.size(); ++index) {
      const v1::Speedup whole = estimateSpeedup(meanOf(ratios[index]), groups.size());
      if (!confirms(whole, choice.at(groups[index])))
        drop(choice, "with it, the whole program measured " + describeSpeedup(whole),
             [&](std::size_t each) { return each == groups[index]; });
    }
  }

  Choice confirm(Choice choice) {
    if (choice.empty())
      return choice;
    tell("confirming each hint in place", 0.6);
    const auto speedups = rivals_.sample({choice}, (deadline_.left() - heatSeconds_) / 2, true).at(0);
    const std::size_t before = choice.size();
    std::vector<std::size_t> unsampled;
    for (const auto &[group, option] : Choice(choice)) {
      const std::optional<GroupSpeedup> &speedup = speedups[group];
      if (!speedup) {
        if (option.origin != Origin::Lock)
          unsampled.push_back(group);
        continue;
      }
      groups_[group].inPlace = speedup->overall;
      const bool slowsOne = speedup->worstAtBest < 1;
      if (slowsOne || !(option.origin == Origin::Lock ? stands(option, speedup->overall)
                                                      : confirms(speedup->overall, option)))
        drop(choice,
             absl::StrCat("in the program it measured ", describeSpeedup(speedup->overall),
                          slowsOne && speedup->overall.high() >= 1 ? ", and slows one workload" : ""),
             [&](std::size_t each) { return each == group; });
    }
    if (!unsampled.empty())
      confirmAlone(choice, unsampled);
    return choice.size() == before ? choice : vetted(std::move(choice));
  }

  bool isSlower(const Choice &choice, double floor) {
    tell("timing the whole program", 0.8);
    const std::vector<LogRatios> ratios = rivals_.time({choice}, deadline_.left(), false).at(0);
    wholeIsSurelySlower_ = false;
    for (std::size_t workload = 0; workload < ratios.size(); ++workload) {
      v1::ProgramWorkload &out = *report_.mutable_workloads(static_cast<int>(workload));
      *out.mutable_speedup() = estimateSpeedup(ratios[workload], ratios.size());
      out.set_pairs(ratios[workload].size());
      wholeIsSurelySlower_ |= out.speedup().high() < 1;
    }
    *report_.mutable_speedup() = estimateSpeedup(meanOf(ratios), 1);
    return wholeIsSurelySlower_ || report_.speedup().estimate() < floor;
  }

  void describeOutputs(const Choice &choice) {
    const Words compared = track_.outputNames(true);
    const Words varying = track_.outputNames(false);
    const bool mayDiffer =
        std::ranges::any_of(choice, [](const auto &each) { return reorders(each.second); }) ||
        std::ranges::any_of(rivals_.carried, &LockEntry::reassoc);
    const std::string difference = mayDiffer ? track_.differenceIn(rivals_.buildOf(choice)) : "";
    std::string text = compared.empty() ? "none but the exit status could be compared"
                                        : "identical: " + absl::StrJoin(compared, ", ");
    if (!difference.empty())
      text = "with floating point reordered, as allowed, " + difference;
    if (!varying.empty())
      absl::StrAppend(&text, "; different from run to run anyway: ", absl::StrJoin(varying, ", "));
    report_.set_outputs(text);
  }

  Rivals &rivals_;
  Track &track_;
  double minGain_;
  const Deadline &deadline_;
  std::vector<Group> &groups_;
  v1::ProgramReport &report_;
  ProgressBar bar_;
  /// What it takes to build and check one choice.
  double heatSeconds_ = 0;
  bool wholeIsSurelySlower_ = false;
};

} // namespace

void holdContest(Rivals &rivals, double minGain, const Deadline &deadline, std::vector<Group> &groups,
                 v1::ProgramReport &report) {
  Contest(rivals, minGain, deadline, groups, report).run();
}

} // namespace looptune
