#include "client/display/phrases.h"
#include "client/display/status.h"
#include "client/program/validate/program_sampler.h"
#include "client/program/validate/validation.h"
#include "client/toolchain/splice.h"
#include "proto/verdicts.h"

#include <absl/strings/str_format.h>

namespace looptune {
namespace {

class HandOverValidator {
public:
  HandOverValidator(VariantBuilds &variants, const Builder &builder, double minGain, const Deadline &deadline,
                    Candidates &candidates)
      : variants_(variants), builder_(builder), minGain_(minGain), deadline_(deadline),
        candidates_(candidates), groups_(candidates.groups) {}

  void run(const std::set<std::size_t> &only, v1::ProgramReport &report) {
    bar_.show("the program", "racing files against the build's own compiler", 0.9);
    isIncumbent_ = !only.empty();
    std::set<std::size_t> units = hottestUnits(only);
    for (const std::size_t unit : std::set(units))
      if (const std::string reason = findFunctions(unit); !reason.empty())
        drop(units, {unit}, reason);
      else
        dropIfUnsound(units, {unit});
    if (units.size() > 1 && !isIncumbent_)
      screen(units);
    if (units.size() > 1)
      dropIfUnsound(units, units);
    report.clear_speedup();
    report.clear_outputs();
    confirm(units, report);
    conclude(units, report);
  }

private:
  [[nodiscard]] bool isNative(std::size_t unit) const {
    return builder_.project().units[unit].ownCompiler.empty();
  }

  [[nodiscard]] bool isIn(const Option &option, std::size_t unit) const {
    return std::ranges::any_of(
        option.hints, [&](const auto &each) { return lists(builder_.plain()[unit].listing, each.first); });
  }

  /// The share of the run that the unit's hot loops take.
  [[nodiscard]] double shareOf(std::size_t unit) const {
    double share = 0;
    for (const auto &[mark, loop] : candidates_.loops)
      share += lists(builder_.plain()[unit].listing, mark) ? loop.share() : 0;
    return share;
  }

  /// The hottest loop of each function in the unit that is hot enough to gain from clang alone.
  [[nodiscard]] std::vector<Mark> hotFunctionsIn(std::size_t unit) const {
    std::map<std::string, std::multimap<double, Mark>> byFunction;
    for (const auto &[mark, loop] : candidates_.loops)
      if (lists(builder_.plain()[unit].listing, mark))
        byFunction[builder_.loops().at(mark).identity.function].emplace(loop.share(), mark);
    std::vector<Mark> marks;
    for (const auto &[function, loops] : byFunction) {
      double share = 0;
      for (const auto &loop : loops)
        share += loop.first;
      if (share >= minGain_)
        marks.push_back(loops.rbegin()->second);
    }
    return marks;
  }

  /// Finds what can be taken from clang in the unit: its winners, or else its hot functions as they are.
  /// Returns the reason if nothing can.
  std::string findFunctions(std::size_t unit) {
    std::string reason = "its loops take too little of the run";
    Choice &taken = taken_[unit];
    const auto isAccepted = [&](std::size_t group, Option option) {
      option.handedOver = {unit};
      try {
        std::ignore = variants_.objectsOf({{group, option}});
      } catch (const HandOverRefused &refusal) {
        reason = refusals_[group] = refusal.what();
        return false;
      } catch (const CommandError &error) {
        reason = std::string("with clang's code, looptune ") + error.what();
        return false;
      }
      taken.try_emplace(group, option).first->second.hints.merge(option.hints);
      return true;
    };
    bool hasWinner = false;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      if (const std::optional<Option> &winner = groups_[group].winner; winner && isIn(*winner, unit))
        hasWinner |= isAccepted(group, *winner);
    // A crate has the same LLVM either way, so only a hint is a reason to hand it over.
    for (const Mark mark : hasWinner || isRust(builder_.project().units[unit].own.file)
                               ? std::vector<Mark>()
                               : hotFunctionsIn(unit)) {
      LockEntry entry = entryFor(builder_.loops().at(mark), {}, builder_.root());
      entry.handedOver = {builder_.fileInLock(unit)};
      if (const std::size_t group = candidates_.groupOf(mark); !refusals_.contains(group))
        isAccepted(group, {.hints = {{mark, entry}}});
    }
    return taken.empty() ? reason : "";
  }

  std::set<std::size_t> hottestUnits(const std::set<std::size_t> &only) {
    // Each file costs an arm in a race.
    constexpr std::size_t mostFiles = 6;
    std::multimap<double, std::size_t, std::greater<>> ranked;
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
      if (const double share = shareOf(unit); !isNative(unit) && share > 0)
        ranked.emplace(share, unit);
    std::set<std::size_t> units;
    for (const auto &[share, unit] : ranked) {
      if (isIncumbent_ && !only.contains(unit))
        reasons_[unit] = "it is tried only with --allow clang";
      else if (share < minGain_ || units.size() == mostFiles)
        reasons_[unit] = "its loops take too little of the run";
      else
        units.insert(unit);
    }
    return units;
  }

  /// What is taken from clang in these units, and the winners in those that have no other compiler.
  Choice choiceFor(const std::set<std::size_t> &units) {
    Choice choice;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
        if (const std::optional<Option> &winner = groups_[group].winner;
            winner && isNative(unit) && isIn(*winner, unit))
          choice.try_emplace(group, *winner).first->second.handedOver.insert(unit);
    for (const std::size_t unit : units)
      for (auto [group, option] : taken_[unit]) {
        Option &chosen = choice.try_emplace(group, option).first->second;
        chosen.hints.merge(option.hints);
        chosen.handedOver.insert(unit);
      }
    return choice;
  }

  void drop(std::set<std::size_t> &units, const std::set<std::size_t> &unwanted, const std::string &reason) {
    for (const std::size_t unit : std::set(unwanted)) {
      candidates_.log(Stage::Program, builder_.fileInLock(unit), " is not handed over: ", reason);
      reasons_[unit] = reason;
      units.erase(unit);
    }
  }

  void dropIfUnsound(std::set<std::size_t> &units, const std::set<std::size_t> &tried) {
    Choice choice = choiceFor(tried);
    // Hints that were allowed to change the outputs are taken out, so that they hide no other change.
    for (auto &[group, option] : choice)
      for (auto &[mark, entry] : option.hints)
        if (std::exchange(entry.reassoc, false)) {
          entry.hint = {};
          entry.handedOver = {entry.loop.file};
        }
    std::optional<Build> build;
    try {
      build = variants_.buildOf(choice, false);
    } catch (const CommandError &error) {
      return drop(units, tried, std::string("with clang's code, looptune ") + error.what());
    }
    if (const std::string difference = variants_.runner.differenceIn(*build); !difference.empty())
      drop(units, tried, "compiled by clang, " + difference);
  }

  void screen(std::set<std::size_t> &units) {
    const std::vector<std::size_t> tried(units.begin(), units.end());
    ProgramSampler sampler(variants_, minGain_);
    for (const std::size_t unit : tried)
      sampler.addWhole(choiceFor({unit}));
    if (const Choice native = choiceFor({}); !native.empty())
      sampler.addWhole(native);
    const auto standings = sampler.racer().screen(Deadline(deadline_.left() / 3)).standings;
    const double without = standings.size() > tried.size() ? standings.back().mean : 1;
    for (std::size_t index = 0; index < tried.size(); ++index)
      if (const double estimate = standings[index].mean / without; estimate < 1 + (minGain_ / 2))
        drop(units, {tried[index]}, absl::StrFormat("with it, the whole program measured %.2fx", estimate));
  }

  void confirm(std::set<std::size_t> &units, v1::ProgramReport &report) {
    const Choice native = choiceFor({});
    if (native.empty() && units.empty())
      return;
    ProgramSampler sampler(variants_, minGain_);
    if (!native.empty())
      sampler.addWhole(native, true);
    if (!units.empty())
      sampler.addWhole(choiceFor(units), true);
    const auto results = sampler.racer().confirm(Deadline(deadline_.left() / 2)).results;
    const Racer::Result first = results.front().value_or(Racer::Result());
    const Racer::Result last = results.back().value_or(Racer::Result());
    const double without = native.empty() ? 1 : first.judgement.speedup.estimate;
    const Judgement &whole = last.judgement;
    candidates_.log(Stage::Program, "against the build's own compiler: ", describe(whole));
    if (isIncumbent_ ? !keepsIncumbent(whole, 1 + minGain_, minGain_)
                     : !whole.wins || isSurelySlower(whole) || whole.speedup.low <= without)
      drop(units, units,
           "with it, the whole program measured " + describeSpeedup(encode(whole.speedup)) +
               (whole.noise ? ", and the machine was too noisy to tell" : ""));
    if (!units.empty())
      *report.mutable_hand_over()->mutable_speedup() = encode(whole.speedup);
    // Without the permission, the lock gets only the hints of the files that clang compiles anyway.
    const bool applies = !units.empty() && report.hand_over().allowed();
    if (applies || !native.empty())
      reportWhole(applies ? last : first, report);
    if (!units.empty() || !native.empty())
      report.set_outputs(describeOutputs(variants_, choiceFor(units)));
  }

  /// It continues the name of the hint.
  std::string whyNotTaken(std::size_t group, const Option &winner) {
    for (const auto &[unit, reason] : reasons_)
      if (isIn(winner, unit) && isRust(builder_.project().units[unit].own.file))
        return " gains in this loop, but is not confirmed against rustc's own build: " + reason;
    return " beats plain clang, but " + (refusals_.contains(group)
                                             ? "its function stays with its compiler: " + refusals_[group]
                                             : "its file stays with its compiler");
  }

  void conclude(const std::set<std::size_t> &units, v1::ProgramReport &report) {
    Choice choice = choiceFor(units);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (const std::optional<Option> &winner = groups_[group].winner; winner && !choice.contains(group)) {
        const std::string loss = whyNotTaken(group, *winner);
        groups_[group].reason = nameOf(*winner) + loss;
        groups_[group].loss = "a hint" + loss;
      }
      groups_[group].winner = choice.contains(group) ? std::optional(choice[group]) : std::nullopt;
    }
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
      if (const Unit &each = builder_.project().units[unit];
          units.contains(unit) || reasons_.contains(unit) || !each.stays.empty()) {
        v1::HandOver::File &file = *report.mutable_hand_over()->add_files();
        file.set_path(each.compilation.file);
        file.set_wins(units.contains(unit));
        file.set_reason(reasons_.contains(unit) ? reasons_[unit] : each.stays);
      }
  }

  VariantBuilds &variants_;
  const Builder &builder_;
  double minGain_;
  const Deadline &deadline_;
  Candidates &candidates_;
  std::vector<Group> &groups_;
  /// The files are those that the lock hands over already.
  bool isIncumbent_ = false;
  /// Why a unit with hot loops is not handed over.
  std::map<std::size_t, std::string> reasons_;
  /// By unit, what can be taken from clang.
  std::map<std::size_t, Choice> taken_;
  /// By group, why its function cannot be.
  std::map<std::size_t, std::string> refusals_;
  ProgressBar bar_;
};

} // namespace

double validateHandOver(VariantBuilds &variants, const Builder &builder, const std::set<std::size_t> &only,
                        double minGain, const Deadline &deadline, Candidates &candidates,
                        v1::ProgramReport &report) {
  HandOverValidator(variants, builder, minGain, deadline, candidates).run(only, report);
  return report.hand_over().has_speedup() ? report.hand_over().speedup().estimate()
                                          : std::max(report.speedup().estimate(), 1.0);
}

} // namespace looptune
