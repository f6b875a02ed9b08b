#include "client/display/phrases.h"
#include "client/program/validate/program_sampler.h"
#include "client/program/validate/validation.h"
#include "client/toolchain/splice.h"
#include "passes/hint/loop_facts.h"
#include "proto/verdicts.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <ranges>

namespace looptune {
namespace {

/// One action for the user to take. It maps each group to the proposal that the action makes possible.
using Step = std::map<std::size_t, const Proposal *>;

std::optional<Proposal> restrictFor(const Group &group, const Builder &builder,
                                    const Candidates &candidates) {
  Mark hottest = 0;
  for (const Mark mark : group.marks)
    if (candidates.loops.contains(mark) &&
        (hottest == 0 || candidates.loops.at(mark).share() > candidates.loops.at(hottest).share()))
      hottest = mark;
  if (hottest == 0)
    return std::nullopt;
  const ListedLoop *loop = &builder.loops().at(hottest);
  const auto &trips = candidates.loops.at(hottest).trip_counts();
  if (!loop->isOptimized() ||
      !LoopFacts{.trips = trips.empty() ? 0 : std::ranges::min(trips), .width = loop->width}
           .gainsFromNoOverlap())
    return std::nullopt;
  Proposal proposal{.mark = hottest, .proviso = "the same output"};
  const auto isProposed = [](const Proposal &each) { return !each.option.restricted.empty(); };
  if (std::ranges::any_of(group.proposals, isProposed) || !addRestrict(proposal, builder))
    return std::nullopt;
  return proposal;
}

/// Such a winner is compiled as if with `restrict` already.
bool testsOverlap(const Group &group) {
  return group.winner && std::ranges::any_of(group.winner->hints, [](const auto &each) {
           return readSettings(each.second.hint).noOverlap;
         });
}

class Adviser {
public:
  Adviser(VariantBuilds &variants, Candidates &candidates)
      : variants_(variants), candidates_(candidates), groups_(candidates.groups) {}

  void run(double minGain, double won, const Deadline &deadline) {
    // Advice is for large gains, which few rounds show.
    constexpr double secondsPerRace = 6;
    std::map<Action, Step> byAction;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      for (const Proposal &proposal : groups_[group].proposals)
        if (!proposal.option.hints.empty() || !testsOverlap(groups_[group]))
          byAction[proposal.action][group] = &proposal;
    for (const auto &[action, step] : byAction)
      if (!deadline.passed() && isSound(step))
        steps_.push_back(step);
    // Another compiler's objects have no marks by which to time a nest.
    if (!steps_.empty() && !variants_.handedOver)
      keepWhatGainsInPlace(std::min(deadline.left() / 2, secondsPerRace));
    if (steps_.empty())
      return;
    ProgramSampler sampler(variants_, minGain);
    for (const Step &step : steps_)
      sampler.addWhole(choiceOf(step), true);
    const auto results =
        sampler.racer().confirm(Deadline(std::min(deadline.left(), 2 * secondsPerRace))).results;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Judgement whole = results[index].value_or(Racer::Result()).judgement;
      candidates_.log(Stage::Program, steps_[index].begin()->second->action.text(), ": ", describe(whole));
      // Advice must also beat the build that has the winners already.
      if (whole.wins && whole.speedup.low > won && whole.speedup.estimate > won * (1 + minGain))
        tell(steps_[index], encode(whole.speedup));
    }
  }

private:
  [[nodiscard]] Choice choiceOf(const Step &step) const {
    Choice choice;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      if (const std::optional<Option> &winner = groups_[group].winner; step.contains(group) || winner)
        choice[group] = step.contains(group) ? step.at(group)->option : winner.value_or(Option());
    return choice;
  }

  /// Whether the step changes the code, and changes no output that it should not.
  bool isSound(const Step &step) try {
    const Builder::Objects plain = variants_.objectsOf({});
    Choice alone;
    for (const auto &[group, proposal] : step)
      alone[group] = proposal->option;
    const bool mayReorder =
        std::ranges::any_of(alone, [](const auto &each) { return reorders(each.second); });
    const auto sameCode = [](const Builder::Object &one, const Builder::Object &other) {
      return one.file == other.file || readFile(one.file) == readFile(other.file);
    };
    return !std::ranges::equal(plain, variants_.objectsOf(alone), sameCode) &&
           variants_.runner.differenceIn(variants_.buildOf(alone, mayReorder), mayReorder).empty();
  } catch (const CompilerCrash &) {
    return false;
  } catch (const HandOverRefused &) {
    return false;
  }

  void keepWhatGainsInPlace(double seconds) {
    constexpr double worthTelling = 1.1;
    ProgramSampler sampler(variants_, 0);
    for (const Step &step : steps_) {
      const auto groups = std::views::keys(step);
      sampler.addGroups(choiceOf(step), {groups.begin(), groups.end()}, [](std::size_t) { return false; });
    }
    const auto results = sampler.racer().confirm(Deadline(seconds)).results;
    for (auto next = results.begin(); Step &step : steps_)
      std::erase_if(step, [&](const auto &each) {
        const Group &group = groups_[each.first];
        const std::optional<Racer::Result> &result = *next++;
        if (!result)
          return false;
        const Judgement &own = result->judgement;
        inPlace_[each.second] = encode(own.speedup);
        const double toBeat = group.winner && group.inPlace ? group.inPlace->estimate : 1;
        return own.speedup.estimate < worthTelling * toBeat || isSurelySlower(own);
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
          absl::StrCat(proposal->action.text(), ": ", describeSpeedup(whole), " for the whole program");
      if (step.size() > 1)
        absl::StrAppend(&text, ", from ", step.size(), " nests");
      if (inPlace_.contains(proposal))
        absl::StrAppendFormat(&text, "; %.2fx for this nest", inPlace_.at(proposal).estimate());
      if (!proposal->option.hints.empty())
        absl::StrAppend(&text, " with ", nameOf(proposal->option));
      advice.set_action(proposal->action.text());
      advice.set_proviso(proposal->proviso);
      advice.set_text(absl::StrCat(text, "; ", proposal->proviso));
    }
  }

  VariantBuilds &variants_;
  Candidates &candidates_;
  const std::vector<Group> &groups_;
  std::vector<Step> steps_;
  std::map<const Proposal *, v1::Speedup> inPlace_;
};

} // namespace

std::string Action::text() const {
  v1::Classes permissions;
  permissions.set_reassoc(allowsReassoc);
  permissions.set_ivdep(allowsIvdep);
  Words parts;
  if (!restricted.empty())
    parts.push_back(absl::StrCat("add restrict to ", absl::StrJoin(restricted, " and "), " of ", function,
                                 tunesAgain ? " and tune again" : ""));
  if (anyOf(permissions))
    parts.push_back(allowOption(permissions));
  return absl::StrJoin(parts, " with ") + (allowsClang ? " and --allow clang" : "");
}

bool addRestrict(Proposal &proposal, const Builder &builder) {
  const ListedLoop *nest = &builder.loops().at(proposal.mark);
  while (builder.loops().contains(nest->parent))
    nest = &builder.loops().at(nest->parent);
  proposal.option.restricted = {nest->mark};
  proposal.action.function = nest->name;
  proposal.action.restricted = nest->restrictable;
  proposal.action.tunesAgain = !proposal.option.hints.empty();
  proposal.proviso += "; correct only if nothing else reaches what that points to";
  proposal.advice.mutable_variant()->mutable_restricted()->Assign(nest->restrictable.begin(),
                                                                  nest->restrictable.end());
  return !nest->restrictable.empty();
}

void reviewProposals(const Builder &builder, double minGain, Candidates &candidates) {
  // Few nests are tried with `restrict`, since each costs a build and an arm in a race.
  constexpr double leastShareToRestrict = 0.1;
  constexpr int mostRestricted = 3;
  std::vector<Group *> ranked;
  // One permission applies to all nests at once, so their savings are summed before they are judged.
  std::map<Action, double> saved;
  for (Group &group : candidates.groups) {
    ranked.push_back(&group);
    for (const Proposal &each : group.proposals)
      saved[each.action] +=
          candidates.shareOf(group.marks) * (1 - (1 / each.advice.measurement().speedup().estimate()));
  }
  for (Group &group : candidates.groups)
    std::erase_if(group.proposals, [&](const Proposal &each) { return saved[each.action] < minGain; });
  std::ranges::sort(ranked, std::greater(),
                    [&](const Group *each) { return candidates.shareOf(each->marks); });
  int restricted = 0;
  for (Group *group : ranked)
    if (std::optional<Proposal> proposal = restrictFor(*group, builder, candidates);
        proposal && candidates.shareOf(group->marks) >= leastShareToRestrict && restricted++ < mostRestricted)
      group->proposals.push_back(std::move(*proposal));
}

void advise(VariantBuilds &variants, double minGain, double won, const Deadline &deadline,
            Candidates &candidates) {
  Adviser(variants, candidates).run(minGain, won, deadline);
}

} // namespace looptune
