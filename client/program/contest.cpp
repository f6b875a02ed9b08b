#include "client/program/contest.h"

#include "client/cli/report/progress_bar.h"
#include "client/cli/report/words.h"
#include "client/program/group_times.h"
#include "client/program/track.h"
#include "passes/hint/spelling.h"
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
/// By group: the option that a build has.
using Choice = std::map<std::size_t, Option>;

bool reorders(const Option &option) {
  return std::ranges::any_of(option.hints, [](const auto &each) { return each.second.reassoc; });
}

std::string nameOf(const Option &option) {
  return absl::StrJoin(option.hints, " with ",
                       [](std::string *out, const auto &each) { *out += summarize(each.second.hint); });
}

double logRatioOf(const Run &plain, const Run &hinted) {
  double sum = 0;
  double count = 0;
  for (const auto &[name, time] : plain.benchmarks)
    if (const auto other = hinted.benchmarks.find(name); other != hinted.benchmarks.end()) {
      sum += std::log(time / other->second);
      ++count;
    }
  return count > 0 ? sum / count : std::log(plain.seconds / hinted.seconds);
}

class Contest {
public:
  Contest(const Builder &builder, const std::vector<RecordedWorkload> &workloads, const ContestRules &rules,
          const Deadline &deadline, std::vector<Group> &groups, v1::ProgramReport &report)
      : builder_(builder), rules_(rules), deadline_(deadline), groups_(groups), report_(report),
        track_(builder, workloads, rules.comparesOutputs) {}

  void run() {
    Choice choice = confirm(choose());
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
    track_.leavePlainOutputs();
  }

private:
  void tell(const char *phase, double fraction) {
    v1::Progress progress;
    progress.set_function("the program");
    progress.set_phase(phase);
    progress.set_fraction(fraction);
    bar_.show(progress);
  }

  [[nodiscard]] Build buildOf(const Choice &choice, bool mayReorder = true) const {
    return builder_.link(objectsOf(choice, mayReorder));
  }

  [[nodiscard]] Builder::Objects objectsOf(const Choice &choice, bool mayReorder) const {
    Lock lock = rules_.carried;
    std::erase_if(lock, [&](const LockEntry &each) { return each.reassoc && !mayReorder; });
    for (const auto &[group, option] : choice)
      for (const auto &[mark, entry] : option.hints)
        lock.push_back(entry);
    return builder_.hinted(lock);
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
      std::ignore = buildOf(choice);
      return "";
    } catch (const CompilerCrash &crash) {
      // If the carried entries alone do it, no option is to blame, and this ends the command.
      std::ignore = buildOf({});
      return "the compiler crashes on " + crash.file;
    }
  }

  /// Takes out the options that change what a workload does.
  void vet(Choice &choice, bool endsAlone) {
    if (sift(choice,
             [&](const Choice &part) { return track_.differenceIn(buildOf(part, endsAlone), endsAlone); }))
      report_.add_notes(
          "a hint that should change no result was dropped because it did: LLVM has a fault, a promise of "
          "ivdep is untrue, or the program has undefined behaviour or a race");
  }

  /// Hints that may reorder floating point may change the outputs, so the others are judged without them.
  Choice vetted(Choice choice) {
    sift(choice, [&](const Choice &part) { return crashWith(part); });
    for (const auto &[mark, reason] : Builder::withheldIn(objectsOf(choice, true)))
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

  /// By choice and group.
  std::vector<std::vector<std::optional<GroupSpeedup>>> sample(const std::vector<Choice> &choices,
                                                               double seconds) {
    std::vector<Build> builds;
    for (const Choice &choice : choices)
      builds.push_back(buildOf(choice));
    const Track::Runs runs = track_.race(builds, true, seconds);
    std::vector<Profiles> profiles(runs.size());
    for (std::size_t entrant = 0; entrant < runs.size(); ++entrant)
      for (const std::vector<Run> &rounds : runs[entrant]) {
        std::vector<const Samples *> samples;
        for (const Run &each : rounds)
          samples.push_back(&each.samples);
        profiles[entrant].push_back(
            profilesOf(samples, entrant == 0 ? track_.plain() : builds[entrant - 1], builder_.loops()));
      }
    std::vector<std::vector<std::optional<GroupSpeedup>>> speedups;
    for (const Profiles &hinted : std::span(profiles).subspan(1))
      speedups.push_back(compareGroups(groups_, profiles[0], hinted));
    return speedups;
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
    if (all.size() == 1 &&
        std::ranges::none_of(all[0], [](const auto &each) { return each.second.origin == Origin::Guess; }))
      return all[0];
    tell("choosing among candidates", 0.4);
    const auto speedups = sample(all, (deadline_.left() - (2 * heatSeconds_)) / 3);
    Choice best;
    std::map<std::size_t, double> scores;
    for (std::size_t heat = 0; heat < all.size(); ++heat)
      for (const auto &[group, option] : all[heat]) {
        // Only a guess has to prove itself here. The others go on, and are judged afresh.
        const std::optional<GroupSpeedup> &speedup = speedups[heat][group];
        const double estimate = speedup ? speedup->overall.estimate() : 1;
        if (option.origin == Origin::Guess && estimate < 1 + (2 * rules_.minGain))
          continue;
        const double score = estimate * (option.origin == Origin::Lock ? incumbency : 1);
        if (score > scores[group]) {
          scores[group] = score;
          best[group] = option;
        }
      }
    return vetted(std::move(best));
  }

  [[nodiscard]] bool holds(const Option &option, const std::optional<GroupSpeedup> &speedup) const {
    if (!speedup)
      return option.origin != Origin::Guess;
    const v1::Speedup &overall = speedup->overall;
    if (speedup->worstAtBest < 1)
      return false;
    // An entry goes only on evidence, or noise would keep changing the lock.
    if (option.origin == Origin::Lock)
      return overall.estimate() > 1 - rules_.minGain;
    if (!option.inReplay)
      return overall.low() > 1 + rules_.minGain;
    // The runs may be too noisy to show a gain that the replay was sure of.
    return overall.estimate() > 1 + (overall.high() > option.inReplay->estimate() ? 0 : rules_.minGain);
  }

  Choice confirm(Choice choice) {
    if (choice.empty())
      return choice;
    tell("confirming each hint in place", 0.6);
    const auto speedups = sample({choice}, (deadline_.left() - heatSeconds_) / 2).at(0);
    const std::size_t before = choice.size();
    for (const auto &[group, option] : Choice(choice)) {
      const std::optional<GroupSpeedup> &speedup = speedups[group];
      if (speedup)
        groups_[group].inPlace = speedup->overall;
      if (!holds(option, speedup))
        drop(choice,
             absl::StrCat(speedup ? "in the program it measured " + describeSpeedup(speedup->overall)
                                  : "it cannot be timed in place",
                          speedup && speedup->worstAtBest < 1 && speedup->overall.high() >= 1
                              ? ", and slows one workload"
                              : "",
                          option.inReplay
                              ? absl::StrFormat(", though %.2fx replayed", option.inReplay->estimate())
                              : ""),
             [&](std::size_t each) { return each == group; });
    }
    return choice.size() == before ? choice : vetted(std::move(choice));
  }

  bool isSlower(const Choice &choice, double floor) {
    tell("timing the whole program", 0.8);
    const Track::Runs runs = track_.race({buildOf(choice)}, false, deadline_.left());
    std::vector<LogRatios> ratios(runs[0].size());
    wholeIsSurelySlower_ = false;
    for (std::size_t workload = 0; workload < ratios.size(); ++workload) {
      for (std::size_t round = 0; round < runs[0][workload].size(); ++round)
        ratios[workload].push_back(logRatioOf(runs[0][workload][round], runs[1][workload][round]));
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
        std::ranges::any_of(rules_.carried, &LockEntry::reassoc);
    const std::string difference = mayDiffer ? track_.differenceIn(buildOf(choice)) : "";
    std::string text = compared.empty() ? "none but the exit status could be compared"
                                        : "identical: " + absl::StrJoin(compared, ", ");
    if (!difference.empty())
      text = "with floating point reordered, as allowed, " + difference;
    if (!varying.empty())
      absl::StrAppend(&text, "; different from run to run anyway: ", absl::StrJoin(varying, ", "));
    report_.set_outputs(text);
  }

  const Builder &builder_;
  const ContestRules &rules_;
  const Deadline &deadline_;
  std::vector<Group> &groups_;
  v1::ProgramReport &report_;
  Track track_;
  ProgressBar bar_;
  /// What it takes to build and check one choice.
  double heatSeconds_ = 0;
  bool wholeIsSurelySlower_ = false;
};

} // namespace

void holdContest(const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                 const ContestRules &rules, const Deadline &deadline, std::vector<Group> &groups,
                 v1::ProgramReport &report) {
  if (std::ranges::any_of(groups, [](const Group &each) { return !each.options.empty(); }))
    Contest(builder, workloads, rules, deadline, groups, report).run();
}

} // namespace looptune
