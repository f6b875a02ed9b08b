#include "client/display/phrases.h"
#include "client/display/status.h"
#include "client/program/validate/program_sampler.h"
#include "client/program/validate/validation.h"
#include "proto/verdicts.h"

#include <absl/strings/str_join.h>

namespace looptune {
namespace {

using Origin = Option::Origin;

/// No noise has been seen to account for a gain like this.
constexpr double plainGain = 1.5;

/// Less than this of a whole program cannot be told from where the linker happens to put its code.
constexpr double leastWholeGain = 1.01;

/// The speed-up of one build over another, from their ratios to the plain build in the same rounds.
Judgement judgeAgainst(Evidence ours, const Evidence &theirs) {
  for (std::size_t workload = 0; workload < ours.repeated.size(); ++workload)
    std::ranges::transform(ours.repeated[workload].variant, theirs.repeated[workload].variant,
                           ours.repeated[workload].variant.begin(), std::minus());
  return judge(ours, 0);
}

bool gainedMuchInReplay(const Choice &choice) {
  return std::ranges::all_of(choice, [](const auto &each) {
    return each.second.inReplay.value_or(v1::Speedup()).low() > plainGain;
  });
}

std::vector<std::size_t> groupsOf(const Choice &choice) {
  std::vector<std::size_t> groups;
  for (const auto &[group, option] : choice)
    groups.push_back(group);
  return groups;
}

class InPlaceValidator {
public:
  InPlaceValidator(VariantBuilds &variants, double minGain, const Deadline &deadline, Candidates &candidates,
                   v1::ProgramReport &report)
      : variants_(variants), runner_(variants.runner), minGain_(minGain), deadline_(deadline),
        candidates_(candidates), groups_(candidates.groups), log_(candidates.log), report_(report) {}

  void run() {
    const Choice chosen = choose();
    Choice choice = confirm(chosen);
    // If a challenger beat a lock entry and then failed confirmation, the entry gets its chance again.
    const std::size_t confirmed = choice.size();
    for (const auto &[group, option] : chosen)
      if (option.origin != Origin::Lock && groups_[group].options[0].origin == Origin::Lock)
        choice.try_emplace(group, groups_[group].options[0]);
    if (choice.size() > confirmed)
      choice = confirm(vetted(std::move(choice)));
    if (!choice.empty())
      dropIfWholeIsSlower(choice);
    if (choice.empty())
      report_.clear_speedup();
    for (int index = 0; index < static_cast<int>(runner_.workloads()); ++index) {
      report_.mutable_workloads(index)->set_seconds(runner_.secondsOf(index));
      if (choice.empty())
        report_.mutable_workloads(index)->clear_speedup();
    }
    for (auto &[group, option] : choice)
      groups_[group].winner = option;
    if (!choice.empty())
      report_.set_outputs(describeOutputs(variants_, choice));
  }

private:
  void tell(const char *phase, double fraction) { bar_.show("the program", phase, fraction); }

  void drop(Choice &choice, const std::string &reason, const std::function<bool(std::size_t)> &unwanted) {
    std::erase_if(choice, [&](const auto &each) {
      if (!unwanted(each.first))
        return false;
      groups_[each.first].reason = absl::StrCat(nameOf(each.second), " is dropped: ", reason);
      log_(Stage::Program, groups_[each.first].reason);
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
      std::ignore = variants_.buildOf(choice);
      return "";
    } catch (const CompilerCrash &crash) {
      // If the carried entries alone do it, no option is to blame, and this ends the command.
      std::ignore = variants_.buildOf({});
      return "the compiler crashes on " + crash.file;
    }
  }

  /// Takes out the options that change what a workload does.
  void vet(Choice &choice, bool onlyExitStatus) {
    if (sift(choice, [&](const Choice &part) {
          return runner_.differenceIn(variants_.buildOf(part, onlyExitStatus), onlyExitStatus);
        }))
      report_.add_notes(
          "a hint that should change no result was dropped because it did: LLVM has a fault, a promise of "
          "ivdep is untrue, or the program has undefined behaviour or a race");
  }

  /// Drops the options that crash the compiler, are withheld or change outputs. Hints that reorder floating
  /// point may change the outputs, so the others are judged without them.
  Choice vetted(Choice choice) {
    sift(choice, [&](const Choice &part) { return crashWith(part); });
    for (const auto &[mark, reason] : Builder::withheldIn(variants_.objectsOf(choice)))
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
  std::vector<Choice> screeningChoices() {
    std::vector<Choice> choices;
    for (std::size_t rank = 0;; ++rank) {
      Choice choice;
      for (std::size_t group = 0; group < groups_.size(); ++group)
        if (rank < groups_[group].options.size())
          choice[group] = groups_[group].options[rank];
      // Time is kept back for the three builds and races that follow screening.
      if (choice.empty() || (rank > 0 && deadline_.left() < 4 * buildSeconds_))
        return choices;
      const Stopwatch stopwatch;
      tell("building and checking candidates", 0.1 * static_cast<double>(rank));
      choices.push_back(vetted(std::move(choice)));
      buildSeconds_ = stopwatch.seconds();
    }
  }

  Choice choose() {
    // A challenger must beat the lock's entry by this factor, or noise would keep changing the lock.
    constexpr double incumbency = 1.1;
    const std::vector<Choice> all = screeningChoices();
    if (all.empty())
      return {};
    if (all.size() == 1 &&
        std::ranges::none_of(all[0], [](const auto &each) { return each.second.origin == Origin::Guess; }))
      return all[0];
    tell("choosing among candidates", 0.4);
    ProgramSampler sampler(variants_, minGain_);
    for (const Choice &choice : all)
      sampler.addGroups(choice, groupsOf(choice));
    const Racer::Screening screening =
        sampler.racer().screen(Deadline((deadline_.left() - (2 * buildSeconds_)) / 3));
    Choice best;
    std::map<std::size_t, double> scores;
    for (auto standing = screening.standings.begin(); const Choice &choice : all)
      for (const auto &[group, option] : choice) {
        // Only a guess has to prove itself here. The others go on, and are judged afresh.
        const double estimate = (standing++)->mean;
        log_(Stage::Program, nameOf(option), option.origin == Origin::Guess ? ", a guess," : "",
             " screens at ", estimate);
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

  /// Drops the group's option unless the acceptance policy supports it. `what` says what was timed.
  void keepIfAccepted(Choice &choice, std::size_t group, const Judgement &judgement, const char *what) {
    const Option &option = choice.at(group);
    log_(Stage::Program, nameOf(option), ": ", what, describe(judgement));
    if (!(option.origin == Origin::Lock
              ? keepsIncumbent(judgement, option.hints.begin()->second.speedup, minGain_)
              : judgement.wins && !isSurelySlower(judgement)))
      drop(choice,
           absl::StrCat(what, describeSpeedup(encode(judgement.speedup)),
                        judgement.noise ? ", and the machine was too noisy to tell"
                        : (!judgement.slowerOn.empty() || isSurelySlower(judgement)) &&
                                judgement.speedup.high >= 1
                            ? ", and slows one workload"
                            : ""),
           [&](std::size_t each) { return each == group; });
  }

  /// Half of the time that is left after one more build.
  [[nodiscard]] Deadline timeToConfirm() const { return Deadline((deadline_.left() - buildSeconds_) / 2); }

  /// Confirms the groups with too few samples, by timing the whole program with each one's option alone.
  void confirmAlone(Choice &choice, const std::vector<std::size_t> &groups) {
    ProgramSampler sampler(variants_, minGain_);
    for (const std::size_t group : groups)
      sampler.addWhole({{group, choice.at(group)}}, choice.at(group).origin != Origin::Guess);
    const auto results = sampler.racer().confirm(timeToConfirm()).results;
    for (auto result = results.begin(); const std::size_t group : groups)
      keepIfAccepted(choice, group, (result++)->value_or(Racer::Result()).judgement,
                     "with it, the whole program measured ");
  }

  /// Each of these won its replay, but is too brief or too noisy to be confirmed by its own time. Together
  /// they may well show in the whole program's.
  void confirmTogether(Choice &choice, Choice doubtful) {
    Choice all = choice;
    all.insert(doubtful.begin(), doubtful.end());
    ProgramSampler sampler(variants_, minGain_);
    sampler.addWhole(all);
    if (!choice.empty())
      sampler.addWhole(choice);
    const std::vector<Racer::Result> results = sampler.racer().measure(timeToConfirm());
    const Judgement gain =
        choice.empty() ? results[0].judgement : judgeAgainst(results[0].evidence, results[1].evidence);
    log_(Stage::Program, "the ", doubtful.size(), " hints in doubt together: ", describe(gain));
    if (gain.speedup.low > 1 && gain.speedup.estimate > leastWholeGain && !isSurelySlower(gain))
      choice = std::move(all);
    else
      drop(doubtful, "with it, the whole program measured " + describeSpeedup(encode(gain.speedup)),
           [&](std::size_t group) { return !groups_[group].inPlace; });
  }

  Choice confirm(Choice choice) {
    if (choice.empty())
      return choice;
    tell("confirming each hint in place", 0.6);
    const std::size_t before = choice.size();
    ProgramSampler sampler(variants_, minGain_, gainedMuchInReplay(choice));
    sampler.addGroups(choice, groupsOf(choice));
    const auto results = sampler.racer().confirm(timeToConfirm()).results;
    std::vector<std::size_t> unsampled;
    Choice doubtful;
    for (auto next = results.begin(); const auto &[group, option] : Choice(choice)) {
      const std::optional<Racer::Result> &result = *next++;
      if (result) {
        groups_[group].inPlace = result->judgement.speedup;
        keepIfAccepted(choice, group, result->judgement, "in the program it measured ");
      } else if (option.origin == Origin::Replay) {
        choice.erase(group);
      } else if (option.origin == Origin::Guess) {
        unsampled.push_back(group);
      }
      if (option.origin == Origin::Replay && !choice.contains(group) &&
          (!result ||
           (result->judgement.speedup.estimate > 1 + minGain_ && !isSurelySlower(result->judgement))))
        doubtful[group] = option;
    }
    if (!unsampled.empty())
      confirmAlone(choice, unsampled);
    if (!doubtful.empty())
      confirmTogether(choice, std::move(doubtful));
    return choice.size() == before ? choice : vetted(std::move(choice));
  }

  /// Of the whole program, by its groups' shares and their own speed-ups.
  [[nodiscard]] double predictedGainOf(const Choice &choice) const {
    double timeLeft = 1;
    for (const auto &[group, option] : choice)
      timeLeft -= candidates_.shareOf(groups_[group].marks) *
                  (1 - (1 / groups_[group].inPlace.value_or(Speedup()).estimate));
    return 1 / timeLeft;
  }

  /// Times the whole program with this choice, and puts the figures in the report.
  Judgement timeWholeProgram(const Choice &choice) {
    tell("timing the whole program", 0.8);
    ProgramSampler sampler(variants_, minGain_, predictedGainOf(choice) > plainGain);
    sampler.addWhole(choice);
    const Racer::Result whole = sampler.racer().measure(deadline_).at(0);
    reportWhole(whole, report_);
    log_(Stage::Program, "the whole program measured ", describeSpeedup(report_.speedup()));
    return whole.judgement;
  }

  /// Hints that gain in their own loops may still cost more elsewhere.
  void dropIfWholeIsSlower(Choice &choice) {
    // A speed-up below the first bound is measured again. Confirmed hints go only if it is below the second.
    constexpr double suspectBelow = 0.99;
    constexpr double rejectBelow = 0.98;
    Judgement whole = timeWholeProgram(choice);
    if (!isSurelySlower(whole) && whole.speedup.estimate >= suspectBelow)
      return dropIfWholeIsNoFaster(choice, whole);
    const std::size_t before = choice.size();
    drop(choice, "with it, the whole program measured slower",
         [&](std::size_t group) { return groups_[group].inPlace.value_or(Speedup()).low <= 1; });
    if (!choice.empty() && (choice.size() < before || !isSurelySlower(whole)))
      whole = timeWholeProgram(choice);
    if (isSurelySlower(whole) || whole.speedup.estimate < rejectBelow)
      drop(choice, "with the hints, the whole program measured slower", [](std::size_t) { return true; });
    dropIfWholeIsNoFaster(choice, whole);
  }

  /// A first lock must make the program faster: by its own time, or by that and its groups' together.
  void dropIfWholeIsNoFaster(Choice &choice, const Judgement &whole) {
    const bool isFirst = variants_.carried.empty() && std::ranges::none_of(groups_, [](const Group &each) {
                           return !each.options.empty() && each.options[0].origin == Origin::Lock;
                         });
    if (isFirst && whole.speedup.low <= 1 &&
        (whole.speedup.estimate <= 1 || predictedGainOf(choice) < leastWholeGain))
      drop(choice, "with the hints, the whole program measured " + describeSpeedup(encode(whole.speedup)),
           [](std::size_t) { return true; });
  }

  VariantBuilds &variants_;
  ProgramRunner &runner_;
  double minGain_;
  const Deadline &deadline_;
  const Candidates &candidates_;
  std::vector<Group> &groups_;
  const DecisionLog &log_;
  v1::ProgramReport &report_;
  ProgressBar bar_;
  /// The time that it takes to build and check one choice.
  double buildSeconds_ = 0;
};

} // namespace

void reportWhole(const Racer::Result &result, v1::ProgramReport &report) {
  const auto &[evidence, whole] = result;
  for (std::size_t workload = 0; workload < whole.byWorkload.size(); ++workload) {
    v1::ProgramWorkload &out = *report.mutable_workloads(static_cast<int>(workload));
    *out.mutable_speedup() = encode(whole.byWorkload[workload]);
    out.set_pairs(evidence.repeated[workload].variant.size());
  }
  *report.mutable_speedup() = encode(whole.speedup);
}

std::string describeOutputs(VariantBuilds &variants, const Choice &choice) {
  const Words compared = variants.runner.outputNames(true);
  const Words varying = variants.runner.outputNames(false);
  const bool mayDiffer =
      std::ranges::any_of(choice, [](const auto &each) { return reorders(each.second); }) ||
      std::ranges::any_of(variants.carried, &LockEntry::reassoc);
  const std::string difference = mayDiffer ? variants.runner.differenceIn(variants.buildOf(choice)) : "";
  std::string text = compared.empty() ? "none but the exit status could be compared"
                                      : "identical: " + absl::StrJoin(compared, ", ");
  if (!difference.empty())
    text = "with floating point reordered, as allowed, " + difference;
  if (!varying.empty())
    absl::StrAppend(&text, "; different from run to run anyway: ", absl::StrJoin(varying, ", "));
  return text;
}

void validateInPlace(VariantBuilds &variants, double minGain, const Deadline &deadline,
                     Candidates &candidates, v1::ProgramReport &report) {
  InPlaceValidator(variants, minGain, deadline, candidates, report).run();
}

} // namespace looptune
