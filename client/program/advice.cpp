#include "client/program/advice.h"

#include "client/cli/files.h"
#include "client/cli/report/words.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {
namespace {

/// One thing for the user to do, and by group the proposal that it allows.
using Step = std::map<std::size_t, const Proposal *>;

double shareOf(const Group &group, const Candidates &candidates) {
  double share = 0;
  for (const Mark mark : group.marks)
    share += candidates.loops.contains(mark) ? candidates.loops.at(mark).share() : 0;
  return share;
}

std::optional<Proposal> restrictFor(const Group &group, const Builder &builder,
                                    const Candidates &candidates) {
  // Where LLVM vectorises already, restrict saves only its checks at the loop's entry.
  constexpr double shortLoop = 512;
  Mark hottest = 0;
  for (const Mark mark : group.marks)
    if (candidates.loops.contains(mark) &&
        (hottest == 0 || candidates.loops.at(mark).share() > candidates.loops.at(hottest).share()))
      hottest = mark;
  if (hottest == 0)
    return std::nullopt;
  const ListedLoop *loop = &builder.loops().at(hottest);
  const auto &trips = candidates.loops.at(hottest).trip_counts();
  if (!loop->isOptimized() || (loop->width > 1 && !trips.empty() && std::ranges::min(trips) >= shortLoop))
    return std::nullopt;
  Proposal proposal{.mark = hottest, .proviso = "the same output"};
  const auto isProposed = [](const Proposal &each) { return !each.option.restricted.empty(); };
  if (std::ranges::any_of(group.proposals, isProposed) || !addRestrict(proposal, builder))
    return std::nullopt;
  return proposal;
}

class Adviser {
public:
  Adviser(Rivals &rivals, Candidates &candidates)
      : rivals_(rivals), candidates_(candidates), groups_(candidates.groups) {}

  void run(double minGain, double won, const Deadline &deadline) {
    // Advice is for large gains, which few rounds show.
    constexpr double secondsPerRace = 6;
    std::map<std::string, Step> byAction;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      for (const Proposal &proposal : groups_[group].proposals)
        byAction[proposal.action][group] = &proposal;
    for (const auto &[action, step] : byAction)
      if (!deadline.passed() && isSound(step))
        steps_.push_back(step);
    if (!steps_.empty())
      keepWhatGainsInPlace(std::min(deadline.left() / 2, secondsPerRace));
    if (steps_.empty())
      return;
    const auto ratios = rivals_.time(choices(), std::min(deadline.left(), 2 * secondsPerRace), true);
    for (std::size_t index = 0; index < steps_.size(); ++index)
      if (const v1::Speedup whole = estimateSpeedup(meanOf(ratios[index]), steps_.size());
          whole.low() > won && whole.estimate() > won * (1 + minGain))
        tell(steps_[index], whole);
  }

private:
  [[nodiscard]] Choice choiceOf(const Step &step) const {
    Choice choice;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      if (const std::optional<Option> &winner = groups_[group].winner; step.contains(group) || winner)
        choice[group] = step.contains(group) ? step.at(group)->option : winner.value_or(Option());
    return choice;
  }

  [[nodiscard]] std::vector<Choice> choices() const {
    std::vector<Choice> all;
    for (const Step &step : steps_)
      all.push_back(choiceOf(step));
    return all;
  }

  /// Whether it changes the code, and no output that it should not.
  bool isSound(const Step &step) try {
    const Builder::Objects plain = rivals_.objectsOf({});
    Choice alone;
    for (const auto &[group, proposal] : step)
      alone[group] = proposal->option;
    const bool mayReorder =
        std::ranges::any_of(alone, [](const auto &each) { return reorders(each.second); });
    const auto sameCode = [](const Builder::Object &one, const Builder::Object &other) {
      return one.file == other.file || readFile(one.file) == readFile(other.file);
    };
    return !std::ranges::equal(plain, rivals_.objectsOf(alone), sameCode) &&
           rivals_.track.differenceIn(rivals_.buildOf(alone, mayReorder), mayReorder).empty();
  } catch (const CompilerCrash &) {
    return false;
  }

  void keepWhatGainsInPlace(double seconds) {
    constexpr double worthTelling = 1.1;
    const auto speedups = rivals_.sample(choices(), seconds, true);
    for (std::size_t index = 0; index < steps_.size(); ++index)
      std::erase_if(steps_[index], [&](const auto &each) {
        const Group &group = groups_[each.first];
        const std::optional<GroupSpeedup> &own = speedups[index][each.first];
        if (own)
          inPlace_[each.second] = own->overall;
        const double toBeat = group.winner && group.inPlace ? group.inPlace->estimate() : 1;
        return own && (own->overall.estimate() < worthTelling * toBeat || own->worstAtBest < 1);
      });
    std::erase_if(steps_, [](const Step &step) { return step.empty(); });
  }

  void tell(const Step &step, const v1::Speedup &whole) {
    for (const auto &[group, proposal] : step) {
      v1::Advice &advice = *candidates_.loops[proposal->mark].add_advice() = proposal->advice;
      v1::Measurement measurement;
      *measurement.mutable_classes() = advice.measurement().classes();
      measurement.set_largest_error(advice.measurement().largest_error());
      *measurement.mutable_speedup() = inPlace_.contains(proposal) ? inPlace_.at(proposal) : whole;
      *advice.mutable_measurement() = measurement;
      *advice.mutable_whole_program() = whole;
      std::string text =
          absl::StrCat(proposal->action, ": ", describeSpeedup(whole), " for the whole program");
      if (step.size() > 1)
        absl::StrAppend(&text, ", from ", step.size(), " nests");
      if (inPlace_.contains(proposal))
        absl::StrAppendFormat(&text, "; %.2fx for this nest", inPlace_.at(proposal).estimate());
      if (!proposal->option.hints.empty())
        absl::StrAppend(&text, " with ", nameOf(proposal->option));
      advice.set_text(absl::StrCat(text, "; ", proposal->proviso));
    }
  }

  Rivals &rivals_;
  Candidates &candidates_;
  const std::vector<Group> &groups_;
  std::vector<Step> steps_;
  std::map<const Proposal *, v1::Speedup> inPlace_;
};

} // namespace

bool addRestrict(Proposal &proposal, const Builder &builder) {
  const ListedLoop *nest = &builder.loops().at(proposal.mark);
  while (builder.loops().contains(nest->parent))
    nest = &builder.loops().at(nest->parent);
  proposal.option.restricted = {nest->mark};
  proposal.action = absl::StrCat("add restrict to ", absl::StrJoin(nest->restrictable, " and "), " of ",
                                 nest->name, proposal.option.hints.empty() ? "" : " and tune again",
                                 proposal.action.empty() ? "" : " with ", proposal.action);
  proposal.proviso += "; correct only if nothing else reaches what that points to";
  proposal.advice.mutable_variant()->mutable_restricted()->Assign(nest->restrictable.begin(),
                                                                  nest->restrictable.end());
  return !nest->restrictable.empty();
}

void reviewProposals(const Builder &builder, double minGain, Candidates &candidates) {
  // Each costs a build and a lane in a race.
  constexpr double leastShareToRestrict = 0.1;
  constexpr int mostRestricted = 3;
  std::vector<Group *> ranked;
  // One permission frees every nest at once, so it is their sum that must be worth it.
  std::map<std::string, double> saved;
  for (Group &group : candidates.groups) {
    ranked.push_back(&group);
    for (const Proposal &each : group.proposals)
      saved[each.action] +=
          shareOf(group, candidates) * (1 - (1 / each.advice.measurement().speedup().estimate()));
  }
  for (Group &group : candidates.groups)
    std::erase_if(group.proposals, [&](const Proposal &each) { return saved[each.action] < minGain; });
  std::ranges::sort(ranked, std::greater(), [&](const Group *each) { return shareOf(*each, candidates); });
  int restricted = 0;
  for (Group *group : ranked)
    if (std::optional<Proposal> proposal = restrictFor(*group, builder, candidates);
        proposal && shareOf(*group, candidates) >= leastShareToRestrict && restricted++ < mostRestricted)
      group->proposals.push_back(std::move(*proposal));
}

void advise(Rivals &rivals, double minGain, double won, const Deadline &deadline, Candidates &candidates) {
  Adviser(rivals, candidates).run(minGain, won, deadline);
}

} // namespace looptune
