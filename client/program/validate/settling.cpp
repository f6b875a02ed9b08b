#include "client/program/validate/settling.h"

#include "client/program/validate/option_policy.h"
#include "client/program/validate/program_sampler.h"

namespace looptune {
namespace {

/// If the control strays, a copy may not run as the nest does in its place, and only a plain loss is
/// believed.
bool isClear(const Racer::Result &result, double minGain) {
  if (!result.judgement.noise)
    return result.judgement.wins || !seemsToGain(result.evidence, minGain);
  return result.judgement.speedup.high < std::min(*result.judgement.noise, 1.0) * (1 + minGain);
}

/// A hint may fail to act in a switching copy alone, as when its guard fails there. That looks like no change
/// at all, and is not believed of a replay's winner that would matter to the program.
bool mayNotHaveActed(const Option &option, double share, const Judgement &judgement, double minGain) {
  return option.inReplay && share * (1 - (1 / option.inReplay->estimate())) > minGain && !judgement.wins &&
         judgement.speedup.high > 1 - minGain;
}

/// The options that have no judgement stay open, unless they are mere guesses and another has won.
void settle(Candidates &candidates, double minGain, OpenOptions &open, std::size_t group,
            const std::vector<std::optional<Judgement>> &judgements, Choice &winners) {
  const std::vector<Option> options = std::exchange(open[group], {});
  std::vector<Option> left;
  double best = 0;
  bool isDecided = true;
  // The first option is judged last, so that its loss is the one that is reported.
  for (std::size_t rank = options.size(); rank-- > 0;) {
    const Option &option = options[rank];
    const std::optional<Judgement> &judgement = judgements[rank];
    isDecided &= judgement || option.origin == Option::Origin::Guess;
    Choice alone{{group, option}};
    if (judgement)
      keepIfAccepted(candidates, minGain, alone, group, *judgement, "in the program it measured ");
    if (!alone.empty())
      left.insert(left.begin(), option);
    if (const double score =
            judgement && !alone.empty() ? scoreOf(option, judgement->speedup.estimate, 2 * minGain) : 0;
        score > best) {
      best = score;
      winners[group] = option;
      candidates.groups[group].inPlace = judgement.value_or(Judgement()).speedup;
    }
  }
  if (left.empty() || (isDecided && best > 0)) {
    open.erase(group);
  } else {
    winners.erase(group);
    candidates.groups[group].inPlace.reset();
    open[group] = std::move(left);
  }
}

} // namespace

Choice choiceOfRank(const OpenOptions &open, std::size_t rank) {
  Choice choice;
  for (const auto &[group, options] : open)
    if (rank < options.size())
      choice[group] = options[rank];
  return choice;
}

Choice settleBySwitching(ProgramClock &clock, double minGain, const Deadline &deadline,
                         Candidates &candidates, OpenOptions &open) {
  ProgramSampler sampler(clock, minGain);
  sampler.switchBetweenThem();
  std::vector<std::size_t> entered;
  for (std::size_t rank = 0; !choiceOfRank(open, rank).empty(); ++rank) {
    const Choice choice = choiceOfRank(open, rank);
    sampler.addGroups(choice, groupsOf(choice), [](std::size_t) { return false; });
    std::ranges::copy(groupsOf(choice), std::back_inserter(entered));
  }
  if (entered.empty())
    return {};
  std::map<std::size_t, std::vector<std::optional<Judgement>>> byGroup;
  for (auto group = entered.begin(); const auto &result : sampler.racer().confirm(deadline).results) {
    std::vector<std::optional<Judgement>> &judgements = byGroup[*group];
    const Option &option = open[*group][judgements.size()];
    const double share = candidates.shareOf(candidates.groups[*group++].marks);
    const bool holds =
        result && isClear(*result, minGain) && !mayNotHaveActed(option, share, result->judgement, minGain);
    judgements.push_back(holds ? std::optional(result->judgement) : std::nullopt);
  }
  Choice winners;
  for (const auto &[group, judgements] : byGroup)
    settle(candidates, minGain, open, group, judgements, winners);
  return winners;
}

} // namespace looptune
