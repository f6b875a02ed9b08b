#include "client/cli/report/plain_words.h"

#include "client/display/phrases.h"
#include "passes/hint/kinds.h"
#include "proto/reasons.h"
#include "support/files.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <ranges>
#include <span>

namespace looptune {
namespace {

Words effectsOf(const NestLoop &loop) {
  const Settings settings = readSettings(loop.hint);
  const std::string iterations = loop.counter.empty() ? "iterations" : "values of `" + loop.counter + "`";
  Words effects;
  if ((settings.vectorize == Settings::Switch::Off || settings.width == 1) && loop.byDefault.width() > 1)
    effects.emplace_back("without vectors");
  for (const HintKind &kind : hintKinds())
    // A width says more than the switch that comes with it.
    if (!kind.effect.empty() && (kind.isName() ? kind.valueIn(settings) > 0 : kind.isAskedIn(settings)) &&
        !(&kind == &kindOf(&Settings::vectorize) && settings.width > 0))
      effects.push_back(absl::StrReplaceAll(
          std::string(kind.effect), {{"$0", std::to_string(kind.valueIn(settings))}, {"$1", iterations}}));
  if (settings.unroll == Settings::Unroll::Full)
    effects.emplace_back("fully unrolled");
  else if (effects.empty() && (settings.unroll == Settings::Unroll::Off || settings.unrollCount == 1))
    effects.emplace_back("not unrolled");
  return effects;
}

bool isAboutTuning(const v1::Reason &reason) {
  return isAny(reason.code(),
               {reason_code::budget, reason_code::noisy, reason_code::tradeOff, reason_code::dropped});
}

/// For a nest that has only guards, whose gain comes from what LLVM makes of their facts.
std::string describeFacts(const Nest &nest) {
  Words facts;
  for (const NestLoop &loop : nest.loops) {
    const Settings guards = readSettings(loop.hint);
    addOnce(facts, guards.noOverlap ? "arrays that do not overlap" : "");
    addOnce(facts, guards.values.empty() ? "" : "known values");
    addOnce(facts, guards.cpuLevel > 0 ? "a newer CPU" : "");
  }
  return facts.empty() ? "compiled apart from the code around it"
                       : "compiled for " + absl::StrJoin(facts, " and ");
}

std::string describeLine(const v1::Place &place, const Nest &nest) {
  return absl::StrCat(place.file() == nest.place().file() ? "line " : shortPath(place.file()) + ":",
                      place.line());
}

std::string shortName(const std::string &function) {
  constexpr std::size_t longestName = 60;
  const std::size_t arguments = function.find_first_of("<(");
  return function.size() <= longestName || arguments == 0 || arguments == std::string::npos
             ? function
             : function.substr(0, arguments) + "<...>";
}

/// Null if the nest uses less than `leastUse` of each.
const v1::Rate *nearestLimitOf(const Nest &nest, double leastUse) {
  // Far beyond a limit, the nest's work has been overrated, and nothing is known.
  constexpr double mostUse = 1.25;
  const v1::Rate *nearest = nullptr;
  for (const v1::Rate &rate : nest.rates)
    if (const double use = useOf(rate, nest);
        use >= leastUse && use <= mostUse && (!nearest || use > useOf(*nearest, nest)))
      nearest = &rate;
  return nearest;
}

std::string describeBytes(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return bytes < 1 << 20 ? absl::StrFormat("%.3g KiB", size / (1 << 10))
                         : absl::StrFormat("%.3g MiB", size / (1 << 20));
}

} // namespace

std::string describeShare(double share) {
  return absl::StrFormat("%.0f%%", 100 * share);
}

std::string describeFactor(double factor) {
  return absl::StrFormat("%.*fx", factor < 10 ? 2 : 1, factor);
}

std::string describeWhere(const v1::Place &place) {
  return absl::StrCat(shortPath(place.file()), ":", place.line(), ":", place.column());
}

std::string describeNest(const Nest &nest) {
  const std::string name = shortName(nest.function);
  if (const auto hinted =
          std::ranges::count_if(nest.loops, [](const NestLoop &each) { return !each.hint.empty(); });
      nest.isWideMove && hinted > 1)
    return counted(hinted, "loop") + " of " + shortPath(nest.place().file());
  return nest.place().line() == 0 ? name : describeWhere(nest.place()) + " in " + name;
}

std::string describeChange(const NestLoop &loop) {
  return absl::StrJoin(effectsOf(loop), ", ");
}

std::string describeChange(const Nest &nest) {
  const auto isChanged = [](const NestLoop &each) { return !effectsOf(each).empty(); };
  Words changes;
  for (const NestLoop &loop : std::views::reverse(nest.loops) | std::views::filter(isChanged)) {
    const std::string change = describeChange(loop);
    if (nest.isWideMove) {
      addOnce(changes, change);
      continue;
    }
    const bool isNamed = change.find('`') != std::string::npos &&
                         std::ranges::count(nest.loops, loop.counter, &NestLoop::counter) == 1;
    const bool isInCallee = loop.function != nest.loops.front().function;
    changes.push_back((isNamed && !isInCallee) || nest.loops.size() == 1 || loop.place.line() == 0
                          ? change
                          : absl::StrCat(change, " (", describeLine(loop.place, nest),
                                         isInCallee ? " in " + shortName(loop.function) : "", ")"));
  }
  return changes.empty() ? describeFacts(nest) : absl::StrJoin(changes, ", ");
}

Words conditionsOf(const Nest &nest) {
  Words conditions;
  for (const NestLoop &loop : nest.loops)
    addOnce(conditions, loop.condition);
  return conditions;
}

std::string describeCondition(const v1::Guard &guard) {
  if (guard.condition().empty())
    return "";
  // Rounding must not turn a rare failure into none.
  return absl::StrCat("when ", guard.condition(),
                      guard.has_held() && guard.held() < 1
                          ? absl::StrFormat(" (%.0f%% of calls)", std::floor((100 * guard.held()) + 1e-9))
                          : "");
}

std::string describeReason(const v1::Reason &reason, const Nest &nest) {
  const bool isAtNest = reason.place().line() == 0 || (reason.place().line() == nest.place().line() &&
                                                       reason.place().file() == nest.place().file());
  return isAtNest || isAboutTuning(reason) ? reason.text()
                                           : describeLine(reason.place(), nest) + ": " + reason.text();
}

std::vector<v1::Reason> mainReasonsOf(const Nest &nest) {
  std::vector<v1::Reason> reasons;
  for (const v1::Reason &reason : std::span(nest.reasons).first(nest.reasonsOfBusiest)) {
    reasons.push_back(reason);
    if (!isAboutTuning(reason))
      break;
  }
  return reasons;
}

double useOf(const v1::Rate &rate, const Nest &nest) {
  return rate.used() * (nest.gain ? nest.gain->estimate() : 1) / rate.limit();
}

const char *nameOf(const v1::Rate &rate) {
  if (rate.resource() == v1::Rate::MEMORY)
    return "memory";
  return rate.resource() == v1::Rate::DIVISION ? "division" : "arithmetic";
}

std::string describeRate(const v1::Rate &rate, const Nest &nest) {
  const std::string figures =
      absl::StrFormat("%.3g of %.3g ", useOf(rate, nest) * rate.limit(), rate.limit());
  if (rate.resource() == v1::Rate::MEMORY)
    return figures + "GB/s on " + describeBytes(rate.bytes()) + " of data";
  return figures + (rate.resource() == v1::Rate::DIVISION ? "divisions a nanosecond" : "GFLOP/s");
}

std::string describeLimit(const Nest &nest) {
  // From here on, perfect code would be 1.5 times as fast at the most.
  constexpr double nearUse = 2.0 / 3;
  const v1::Rate *nearest = nearestLimitOf(nest, nearUse);
  if (!nearest)
    return "";
  return absl::StrCat("near this machine's limit for ", nameOf(*nearest), ", at ",
                      describeRate(*nearest, nest), "; only ",
                      nearest->resource() == v1::Rate::MEMORY ? "less data, or fewer passes over it,"
                                                              : "fewer or narrower operations",
                      " can gain much", nest.won ? " more" : "");
}

std::string describeRoom(const Nest &nest) {
  // Below this, the limit is not what the nest waits for.
  constexpr double tellingUse = 0.25;
  const v1::Rate *nearest = nearestLimitOf(nest, tellingUse);
  return !nearest ? ""
                  : absl::StrCat("at ", describeShare(useOf(*nearest, nest)), " of this machine's limit for ",
                                 nameOf(*nearest));
}

v1::Reason reasonFrom(const char *code, const std::string &sentence) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(sentence, absl::MaxSplits("; ", 1));
  return makeReason(code, parts.first, parts.second);
}

void addOnce(Words &list, const std::string &text) {
  if (!text.empty() && std::ranges::count(list, text) == 0)
    list.push_back(text);
}

void addReasonsOfLoop(std::vector<v1::Reason> reasons, const v1::Place &loop, bool isOfLibrary, Nest &nest) {
  for (v1::Reason &reason : reasons) {
    if (isOfLibrary || !reason.has_place())
      *reason.mutable_place() = loop;
    if (std::ranges::count(nest.reasons, reason.text(), &v1::Reason::text) == 0)
      nest.reasons.push_back(std::move(reason));
  }
  if (nest.reasonsOfBusiest == 0)
    nest.reasonsOfBusiest = nest.reasons.size();
}

std::string counted(std::size_t count, const std::string &noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string nextAfterNoGain(const std::vector<Nest> &nests, const std::string &command) {
  for (const Nest &nest : nests)
    if (!nest.minor && describeLimit(nest).empty() &&
        (!nest.advice.empty() || std::ranges::any_of(mainReasonsOf(nest), [](const v1::Reason &each) {
          return !each.remedy().empty();
        })))
      return "try what is said below, and then " + command;
  return "build as you do now";
}

} // namespace looptune
