#include "client/program/validate/choosing.h"

#include "client/display/phrases.h"
#include "client/program/validate/option_policy.h"
#include "client/program/validate/program_sampler.h"
#include "client/program/validate/settling.h"
#include "proto/verdicts.h"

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

bool isSureGain(const Judgement &gain, double least) {
  return gain.speedup.low > 1 && gain.speedup.estimate > least && !isSurelySlower(gain);
}

bool gainedMuchInReplay(const Choice &choice) {
  return std::ranges::all_of(choice, [](const auto &each) {
    return each.second.inReplay.value_or(v1::Speedup()).low() > plainGain;
  });
}

class Chooser {
public:
  Chooser(ProgramClock &clock, const ChoosingRules &rules, const Deadline &deadline, Candidates &candidates)
      : clock_(clock), rules_(rules), minGain_(rules.minGain), deadline_(deadline), candidates_(candidates),
        groups_(candidates.groups), log_(candidates.log) {}

  Chosen run() {
    openGroupsFrom(0);
    if (isFirstLock())
      dropIfAllGainLittle("all hints together would gain the program under 1%");
    const std::size_t groups = open_.size();
    rules_.tell("switching between the candidates", 0.1);
    const Choice switched = settleBySwitching(clock_, minGain_, deadline_, candidates_, open_);
    if (open_.size() < groups)
      dropIfAllGainLittle("it would gain the program under 1%");
    const Choice chosen = choose(2 * minGain_);
    Choice choice = confirm(chosen);
    // If a challenger beat a lock entry and then failed confirmation, the entry gets its chance again.
    const std::size_t confirmed = choice.size();
    for (const auto &[group, option] : chosen)
      if (option.origin != Origin::Lock && groups_[group].options[0].origin == Origin::Lock)
        choice.try_emplace(group, groups_[group].options[0]);
    if (choice.size() > confirmed)
      choice = confirm(rules_.vetted(std::move(choice)));
    if (!switched.empty()) {
      choice.insert(switched.begin(), switched.end());
      choice = rules_.vetted(std::move(choice));
    }
    tryWideMoves(choice);
    if (!choice.empty())
      dropIfWholeIsSlower(choice);
    return {std::move(choice), whole_};
  }

private:
  [[nodiscard]] bool isFirstLock() const {
    return !rules_.carriesEntries && std::ranges::none_of(groups_, [](const Group &each) {
      return !each.options.empty() && each.options[0].origin == Origin::Lock;
    });
  }

  void openGroupsFrom(std::size_t first) {
    open_.clear();
    for (std::size_t group = first; group < groups_.size(); ++group)
      if (!groups_[group].options.empty())
        open_[group] = groups_[group].options;
  }

  /// Drops the open options if they could not gain the program 1%, even if each replay were right and each
  /// other option took its group's time away.
  void dropIfAllGainLittle(const char *why) {
    double saved = 0;
    for (const auto &[group, options] : open_) {
      double part = 0;
      for (const Option &option : options)
        part = std::max(part, option.inReplay ? 1 - (1 / option.inReplay->high()) : 1);
      saved += options[0].origin == Origin::Lock ? 1 : part * candidates_.shareOf(groups_[group].marks);
    }
    if (saved >= 1 - (1 / leastWholeGain))
      return;
    for (const auto &[group, options] : std::exchange(open_, {})) {
      groups_[group].reason = nameOf(options[0]) + " is dropped: " + why;
      groups_[group].loss = why;
    }
  }

  /// One build has every group's first option, the next its second, and so on.
  std::vector<Choice> screeningChoices() {
    std::vector<Choice> choices;
    for (std::size_t rank = 0;; ++rank) {
      Choice choice = choiceOfRank(open_, rank);
      // Time is kept back for the three builds and races that follow screening.
      if (choice.empty() || (rank > 0 && deadline_.left() < 4 * buildSeconds_))
        return choices;
      const Stopwatch stopwatch;
      rules_.tell("building and checking candidates", 0.2 + (0.04 * static_cast<double>(rank)));
      choices.push_back(rules_.vetted(std::move(choice)));
      buildSeconds_ = stopwatch.seconds();
    }
  }

  /// A guess must seem to gain `leastOfGuess`.
  Choice choose(double leastOfGuess) {
    const std::vector<Choice> all = screeningChoices();
    if (all.empty())
      return {};
    if (all.size() == 1 &&
        std::ranges::none_of(all[0], [](const auto &each) { return each.second.origin == Origin::Guess; }))
      return all[0];
    rules_.tell("choosing among candidates", 0.4);
    ProgramSampler sampler(clock_, minGain_);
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
        if (const double score = scoreOf(option, estimate, leastOfGuess); score > scores[group]) {
          scores[group] = score;
          best[group] = option;
        }
      }
    return rules_.vetted(std::move(best));
  }

  /// The rest is for wide moves and the final figure.
  [[nodiscard]] Deadline timeToConfirm() const { return Deadline((deadline_.left() - buildSeconds_) / 2); }

  /// Confirms the groups with too few samples, by timing the whole program with each one's option alone.
  void confirmAlone(Choice &choice, const std::vector<std::size_t> &groups) {
    ProgramSampler sampler(clock_, minGain_);
    for (const std::size_t group : groups)
      sampler.addWhole({{group, choice.at(group)}}, choice.at(group).origin != Origin::Guess);
    const auto results = sampler.racer().confirm(timeToConfirm()).results;
    for (auto result = results.begin(); const std::size_t group : groups)
      keepIfAccepted(candidates_, minGain_, choice, group, (result++)->value_or(Racer::Result()).judgement,
                     "with it, the whole program measured ");
  }

  /// Each of these won its replay, but is too brief or too noisy to be confirmed by its own time. Together
  /// they may well show in the whole program's.
  void confirmTogether(Choice &choice, Choice doubtful) {
    Choice all = choice;
    all.insert(doubtful.begin(), doubtful.end());
    const Judgement gain = raceWhole(all, choice);
    log_(Stage::Program, "the ", doubtful.size(), " hints in doubt together: ", describe(gain));
    if (isSureGain(gain, leastWholeGain))
      choice = std::move(all);
    else
      candidates_.drop(doubtful,
                       "with it, the whole program measured " + describeSpeedup(encode(gain.speedup)),
                       [&](std::size_t group) { return !groups_[group].inPlace; });
  }

  Judgement raceWhole(const Choice &challenger, const Choice &held) {
    ProgramSampler sampler(clock_, minGain_);
    sampler.addWhole(challenger);
    if (!held.empty())
      sampler.addWhole(held);
    const std::vector<Racer::Result> results = sampler.racer().measure(timeToConfirm());
    return held.empty() ? results[0].judgement : judgeAgainst(results[0].evidence, results[1].evidence);
  }

  /// Each file's own time chooses its move. The whole program's decides, since a move may also change the
  /// time of the code around its loops, as by leaving it fewer scattered stores to wait for.
  void tryWideMoves(Choice &choice) {
    if (deadline_.left() < 2 * buildSeconds_)
      return;
    // For the same reason, a move may be better than a hint that gains little in its own nest.
    Choice sure = choice;
    std::erase_if(sure, [&](const auto &each) {
      return each.second.origin != Origin::Lock &&
             groups_[each.first].inPlace.value_or(Speedup()).estimate < plainGain;
    });
    const std::size_t first = groups_.size();
    rules_.addWideMoves(sure);
    openGroupsFrom(first);
    const Choice moves = choose(minGain_);
    if (moves.empty())
      return;
    const auto isReplaced = [&](std::size_t group) {
      return group < first && std::ranges::any_of(
                                  moves,
                                  [&](const auto &move) {
                                    return std::ranges::any_of(groups_[group].marks, [&](Mark mark) {
                                      return groups_[move.first].marks.contains(mark);
                                    });
                                  });
    };
    Choice all = moves;
    std::ranges::copy_if(choice, std::inserter(all, all.end()),
                         [&](const auto &each) { return !isReplaced(each.first); });
    if (rules_.vetted(all).size() < all.size())
      return;
    const Judgement gain = raceWhole(all, choice);
    log_(Stage::Program, "the wide moves: ", describe(gain));
    if (!isSureGain(gain, 1 / slowProgramBelow))
      return;
    candidates_.drop(choice, "a setting for its whole file gains the program more", isReplaced);
    choice = std::move(all);
    for (const auto &[group, option] : moves)
      groups_[group].wholeGain = gain.speedup;
  }

  Choice confirm(Choice choice) {
    if (choice.empty())
      return choice;
    rules_.tell("confirming each hint in place", 0.6);
    const std::size_t before = choice.size();
    ProgramSampler sampler(clock_, minGain_, gainedMuchInReplay(choice));
    sampler.addGroups(choice, groupsOf(choice), [&](std::size_t group) {
      const std::optional<v1::Speedup> &inReplay = choice.at(group).inReplay;
      return candidates_.shareOf(groups_[group].marks) * (inReplay ? 1 - (1 / inReplay->estimate()) : 1) >
             leastWholeGain - 1;
    });
    const auto results = sampler.racer().confirm(timeToConfirm()).results;
    std::vector<std::size_t> unsampled;
    Choice doubtful;
    for (auto next = results.begin(); const auto &[group, option] : Choice(choice)) {
      const std::optional<Racer::Result> &result = *next++;
      if (result) {
        groups_[group].inPlace = result->judgement.speedup;
        keepIfAccepted(candidates_, minGain_, choice, group, result->judgement,
                       "in the program it measured ");
      } else if (option.origin == Origin::Replay) {
        choice.erase(group);
      } else if (option.origin == Origin::Guess) {
        unsampled.push_back(group);
      }
      if (option.origin == Origin::Replay && !choice.contains(group) &&
          (!result || seemsToGain(result->evidence, minGain_)))
        doubtful[group] = option;
    }
    if (!unsampled.empty())
      confirmAlone(choice, unsampled);
    if (!doubtful.empty())
      confirmTogether(choice, std::move(doubtful));
    return choice.size() == before ? choice : rules_.vetted(std::move(choice));
  }

  /// Of the whole program, by its groups' shares and their own speed-ups.
  [[nodiscard]] double predictedGainOf(const Choice &choice) const {
    double timeLeft = 1;
    for (const auto &[group, option] : choice)
      timeLeft -= candidates_.shareOf(groups_[group].marks) *
                  (1 - (1 / groups_[group].inPlace.value_or(Speedup()).estimate));
    return 1 / timeLeft;
  }

  Judgement timeWholeProgram(const Choice &choice) {
    rules_.tell("timing the whole program", 0.8);
    ProgramSampler sampler(clock_, minGain_, predictedGainOf(choice) > plainGain);
    sampler.addWhole(choice);
    whole_ = sampler.racer().measure(deadline_).at(0);
    log_(Stage::Program, "the whole program measured ", describeSpeedup(encode(whole_.judgement.speedup)));
    return whole_.judgement;
  }

  /// Hints that gain in their own loops may still cost more elsewhere.
  void dropIfWholeIsSlower(Choice &choice) {
    // A speed-up that would cost the hints their place is measured again.
    const double suspectBelow = isFirstLock() ? 1 : 0.99;
    Judgement whole = timeWholeProgram(choice);
    if (!isSurelySlower(whole) && whole.speedup.estimate >= suspectBelow)
      return dropIfWholeIsNoFaster(choice, whole);
    const std::size_t before = choice.size();
    candidates_.drop(choice, "with it, the whole program measured slower",
                     [&](std::size_t group) { return groups_[group].inPlace.value_or(Speedup()).low <= 1; });
    if (!choice.empty() && (choice.size() < before || !isSurelySlower(whole)))
      whole = timeWholeProgram(choice);
    if (isSurelySlower(whole) || whole.speedup.estimate < slowProgramBelow)
      candidates_.drop(choice, "with the hints, the whole program measured slower");
    dropIfWholeIsNoFaster(choice, whole);
  }

  /// A first lock must make the program faster: by its own time, or by that and its groups' together.
  void dropIfWholeIsNoFaster(Choice &choice, const Judgement &whole) {
    if (const double measured = whole.speedup.estimate;
        isFirstLock() &&
        (measured <= 1 || std::max(whole.speedup.low, predictedGainOf(choice)) < leastWholeGain))
      candidates_.drop(choice, "with the hints, the whole program measured " +
                                   describeSpeedup(encode(whole.speedup)));
  }

  ProgramClock &clock_;
  const ChoosingRules &rules_;
  double minGain_;
  const Deadline &deadline_;
  Candidates &candidates_;
  std::vector<Group> &groups_;
  const DecisionLog &log_;
  OpenOptions open_;
  /// The latest race of the whole program.
  Racer::Result whole_;
  /// The time that it takes to build and check one choice.
  double buildSeconds_ = 0;
};

} // namespace

Chosen chooseInPlace(ProgramClock &clock, const ChoosingRules &rules, const Deadline &deadline,
                     Candidates &candidates) {
  return Chooser(clock, rules, deadline, candidates).run();
}

} // namespace looptune
