#include "client/display/phrases.h"
#include "client/display/status.h"
#include "client/program/validate/validation.h"
#include "proto/verdicts.h"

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

  /// The unit's hottest loop, and the share of all its hot loops.
  [[nodiscard]] std::pair<Mark, double> heatOf(std::size_t unit) const {
    std::pair<Mark, double> heat;
    for (const auto &[mark, loop] : candidates_.loops)
      if (lists(builder_.plain()[unit].listing, mark)) {
        heat.first =
            heat.first == 0 || loop.share() > candidates_.loops.at(heat.first).share() ? mark : heat.first;
        heat.second += loop.share();
      }
    return heat;
  }

  std::set<std::size_t> hottestUnits(const std::set<std::size_t> &only) {
    // Each file costs a lane in a race.
    constexpr std::size_t mostFiles = 6;
    std::multimap<double, std::size_t, std::greater<>> ranked;
    for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
      if (const double share = heatOf(unit).second; !isNative(unit) && share > 0)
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

  /// The winners in these units and in those that have no other compiler.
  Choice choiceFor(const std::set<std::size_t> &units) {
    Choice choice;
    for (std::size_t group = 0; group < groups_.size(); ++group)
      for (std::size_t unit = 0; unit < builder_.plain().size(); ++unit)
        if (const std::optional<Option> &winner = groups_[group].winner;
            winner && (isNative(unit) || units.contains(unit)) && isIn(*winner, unit))
          choice.try_emplace(group, *winner).first->second.handedOver.insert(unit);
    for (const std::size_t unit : units)
      if (std::ranges::none_of(choice,
                               [&](const auto &each) { return each.second.handedOver.contains(unit); })) {
        const Mark mark = heatOf(unit).first;
        Option &option = choice[candidates_.groupOf(mark)];
        option.hints.try_emplace(mark, entryFor(builder_.loops().at(mark), {}, builder_.root()))
            .first->second.handedOver = {builder_.fileInLock(unit)};
        option.handedOver.insert(unit);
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
      std::erase_if(option.hints, [](const auto &each) { return each.second.reassoc; });
    std::optional<Build> build;
    try {
      build = variants_.buildOf(choice, false);
    } catch (const CommandError &error) {
      return drop(units, tried, std::string("with clang's object, looptune ") + error.what());
    }
    if (const std::string difference = variants_.runner.differenceIn(*build); !difference.empty())
      drop(units, tried, "compiled by clang, " + difference);
  }

  void screen(std::set<std::size_t> &units) {
    const std::vector<std::size_t> tried(units.begin(), units.end());
    std::vector<Choice> choices;
    for (const std::size_t unit : tried)
      choices.push_back(choiceFor({unit}));
    if (const Choice native = choiceFor({}); !native.empty())
      choices.push_back(native);
    const std::vector<Evidence> evidence = variants_.time(choices, {deadline_.left() / 3});
    const double without =
        choices.size() > tried.size() ? judge(evidence.back(), minGain_).speedup.estimate : 1;
    for (std::size_t index = 0; index < tried.size(); ++index)
      if (const double estimate = judge(evidence[index], minGain_).speedup.estimate / without;
          estimate < 1 + (minGain_ / 2))
        drop(units, {tried[index]},
             absl::StrCat("with it, the whole program measured ", std::round(100 * estimate) / 100, "x"));
  }

  void confirm(std::set<std::size_t> &units, v1::ProgramReport &report) {
    std::vector<Choice> choices;
    const Choice native = choiceFor({});
    if (!native.empty())
      choices.push_back(native);
    if (!units.empty())
      choices.push_back(choiceFor(units));
    if (choices.empty())
      return;
    std::vector<Evidence> evidence = variants_.time(choices, {deadline_.left() / 2, true});
    for (Evidence &each : evidence)
      each.wonBefore = true;
    const Judgement without = native.empty() ? Judgement{.speedup = {1, 1, 1}} : judge(evidence[0], minGain_);
    const Judgement whole = judge(evidence.back(), minGain_);
    candidates_.log(Stage::Program, "against the build's own compiler: ", describe(whole));
    if (isIncumbent_ ? !keepsIncumbent(whole, 1 + minGain_, minGain_)
                     : !whole.wins || isSurelySlower(whole) || whole.speedup.low <= without.speedup.estimate)
      drop(units, units,
           "with it, the whole program measured " + describeSpeedup(encode(whole.speedup)) +
               (whole.noise ? ", and the machine was too noisy to tell" : ""));
    if (!units.empty())
      *report.mutable_hand_over()->mutable_speedup() = encode(whole.speedup);
    // Without the permission, the lock gets only the hints of the files that clang compiles anyway.
    const bool applies = !units.empty() && report.hand_over().allowed();
    if (applies || !native.empty())
      reportWhole(applies ? evidence.back() : evidence[0], applies ? whole : without, report);
    if (!units.empty() || !native.empty())
      report.set_outputs(describeOutputs(variants_, choiceFor(units)));
  }

  void conclude(const std::set<std::size_t> &units, v1::ProgramReport &report) {
    Choice choice = choiceFor(units);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (const std::optional<Option> &winner = groups_[group].winner; winner && !choice.contains(group))
        groups_[group].reason = nameOf(*winner) + " beats plain clang, but its file stays with its compiler";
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
