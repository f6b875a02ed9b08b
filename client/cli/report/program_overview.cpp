#include "client/cli/report/plain_words.h"
#include "client/cli/report/program_phrases.h"
#include "client/display/phrases.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/files.h"
#include "support/llvm_release.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {
namespace {

/// A nest with less of the run is not worth its author's time.
constexpr double hotShare = 0.05;

using HotLoops = std::vector<const v1::HotLoop *>;

void addReasons(const HotLoops &busiestFirst, Nest &nest) {
  for (const v1::HotLoop *loop : busiestFirst) {
    std::vector<v1::Reason> reasons(loop->reasons().begin(), loop->reasons().end());
    if (!loop->obstacle().empty())
      reasons.push_back(reasonFrom(loop->method() == v1::HotLoop::UNTRIED ? "not-tried" : "not-replayed",
                                   loop->obstacle()));
    else if (reasons.empty() && loop == busiestFirst[0])
      reasons.push_back(reasonFrom("no-gain", loop->reason()));
    addReasonsOfLoop(reasons, loop->place(), !loop->library_function().empty(), nest);
  }
}

void addWin(const v1::HotLoop &loop, const TextStyle &style, Nest &nest) {
  nest.won = true;
  NestLoop &own = nest.loops.at(loop.loop());
  own.hint = decode(loop.annotation().hint());
  own.spelling = own.hint.empty() ? "" : spellingOf(loop, style.emit);
  if (!loop.hint_for_shape().empty()) {
    addOnce(nest.remarks, "calls of another shape, told by a trip count, have a plan of their own");
    addOnce(nest.details,
            absl::StrCat("for that shape, at line ", loop.place().line(), ": ", loop.hint_for_shape()));
  }
  if (loop.has_in_place())
    nest.gain = loop.in_place();
  own.condition = describeCondition(loop.guard());
  if (loop.classes().reassoc())
    addOnce(nest.remarks, "reorders floating point");
  if (loop.classes().ivdep())
    addOnce(nest.remarks, "correct only if its iterations are independent");
  if (!loop.has_in_place() && !nest.isWideMove)
    addOnce(nest.remarks, "it could not be timed apart from the program");
  else if (loop.kept() && loop.in_place().low() <= 1)
    addOnce(nest.remarks, "kept in the lock, though these runs cannot confirm it");
  if (loop.has_guard())
    addOnce(nest.details, describeGuardCost(loop.guard()));
  addOnce(nest.details, describeMissedBranches(loop.branch_coverage(), "recorded call"));
}

Nest nestOf(const v1::HotNest &hot, HotLoops loops, const TextStyle &style) {
  Nest nest{.function = hot.loops(0).function(),
            .rates = {hot.rates().begin(), hot.rates().end()},
            .isWideMove = hot.has_wide_move(),
            .defaultAssembly = hot.default_assembly(),
            .hintedAssembly = hot.hinted_assembly()};
  if (!hot.loops(0).library_function().empty())
    nest.function += ", the loop of " + hot.loops(0).library_function();
  for (const v1::Loop &loop : hot.loops())
    nest.loops.push_back({.place = loop.place(),
                          .function = loop.function(),
                          .depth = loop.has_within() ? nest.loops.at(loop.within()).depth + 1 : 0,
                          .counter = loop.library_function().empty() ? loop.model().counter() : "",
                          .trips = hot.trip_counts(static_cast<int>(nest.loops.size())),
                          .byDefault = loop.by_default()});
  putLargestFirst(loops, &v1::HotLoop::share);
  for (const v1::HotLoop *loop : loops) {
    nest.share += loop->share();
    if (loop->kind() == v1::Verdict::FASTER)
      addWin(*loop, style, nest);
    for (const v1::Advice &advice : loop->advice())
      addOnce(nest.advice,
              absl::StrCat(advice.action(), ": ", describeFactor(advice.whole_program().estimate()),
                           " for the whole program; ", advice.proviso()));
    for (const std::string &note : loop->notes())
      addOnce(nest.details, note);
  }
  if (const std::string callees = listLargest(loops[0]->callees()); !callees.empty())
    (nest.won ? nest.details : nest.remarks).push_back("its share includes " + callees);
  if (nest.isWideMove)
    nest.remarks.push_back("with such settings for whole files, the program gains another " +
                           describeFactor(hot.wide_move().estimate()));
  if (!nest.won)
    addReasons(loops, nest);
  return nest;
}

std::vector<Nest> nestsOf(const v1::ProgramReport &report, const TextStyle &style) {
  std::map<unsigned, HotLoops> byNest;
  for (const v1::HotLoop &loop : report.loops())
    byNest[loop.nest()].push_back(&loop);
  std::vector<Nest> nests;
  for (const auto &[index, loops] : byNest)
    if (std::cmp_less(index, report.nests_size()))
      nests.push_back(nestOf(report.nests(static_cast<int>(index)), loops, style));
  putLargestFirst(nests, [](const Nest &each) { return std::tuple(each.won, each.saving(), each.share); });
  // So that the report fits one screen.
  constexpr int mostWins = 4;
  constexpr double leastSaving = 0.01;
  constexpr int leastOthers = 3;
  constexpr double leastShare = 0.02;
  for (std::array<int, 2> ranks{}; Nest &nest : nests) {
    const int rank = ranks.at(nest.won ? 1 : 0)++;
    const bool matters = nest.won
                             ? rank < mostWins && (!nest.gain || nest.saving() >= leastSaving)
                             : nest.share >= hotShare || (rank < leastOthers && nest.share >= leastShare);
    nest.minor = !matters && nest.advice.empty() && &nest != nests.data();
  }
  return nests;
}

Words describeRest(const v1::ProgramReport &report, const std::vector<Nest> &nests) {
  Words rest;
  for (const bool won : {true, false}) {
    std::size_t count = 0;
    double share = 0;
    for (const Nest &nest : nests)
      if (nest.minor && nest.won == won) {
        ++count;
        share += nest.share;
      }
    if (count > 0)
      rest.push_back(absl::StrCat(describeShare(share), " in ",
                                  counted(count, won ? "more faster nest" : "smaller nest")));
  }
  const v1::Coverage &coverage = report.coverage();
  double listedUntried = 0;
  for (const v1::HotLoop &loop : report.loops())
    listedUntried += loop.method() == v1::HotLoop::UNTRIED ? loop.share() : 0;
  for (const auto &[share, what, names] :
       {std::tuple(coverage.untried() - listedUntried, "not tried", std::string()),
        std::tuple(coverage.minor(), "in minor loops", std::string()),
        std::tuple(coverage.outside_loops(), "outside loops", listLargest(report.outside_loops())),
        std::tuple(coverage.foreign(), "in other code", listLargest(report.other_code())),
        std::tuple(coverage.waiting(), "waiting for other threads or ranks", std::string())})
    if (share >= worthNaming)
      rest.push_back(absl::StrCat(describeShare(share), " ", what,
                                  names.empty() || share < hotShare ? "" : " (" + names + ")"));
  return rest.empty() ? rest : Words{"the rest: " + absl::StrJoin(rest, ", ")};
}

Timeline timelineOf(const v1::ProgramReport &report, const std::vector<Nest> &nests) {
  Timeline timeline{.title = "One run"};
  for (const v1::ProgramWorkload &workload : report.workloads())
    timeline.nanoseconds += 1e9 * (workload.seconds() > 0 ? workload.seconds() : workload.sampled_seconds()) /
                            report.workloads_size();
  double before = 0;
  double after = 0;
  for (const Nest &nest : nests)
    if (!nest.minor || nest.won) {
      timeline.parts.push_back(
          {describeNest(nest),
           absl::StrCat(fs::path(nest.place().file()).filename().string(), ":", nest.place().line()),
           nest.share, nest.share - nest.saving(), nest.won});
      before += nest.share;
      after += nest.share - nest.saving();
    }
  timeline.parts.push_back({"the rest", "", std::max(1 - before, 0.0), std::max(1 - before, 0.0)});
  after += timeline.parts.back().after;
  // The parts are estimates, and the whole is measured.
  for (Timeline::Part &part : timeline.parts)
    part.after /= after * (report.has_speedup() ? report.speedup().estimate() : 1);
  return timeline;
}

std::string describeResult(const v1::ProgramReport &report, const std::vector<Nest> &nests) {
  if (report.has_speedup())
    return describeWhole(report).front();
  if (nests.empty())
    return "whole program: keep the default, since no loop is hot";
  const double largest = std::ranges::max_element(nests, {}, &Nest::share)->share;
  return "whole program: keep the default" +
         (largest < 2 * hotShare && nests.size() > 1
              ? "; the profile is flat, and its largest nest takes " + describeShare(largest)
              : "");
}

std::string describeBits(const v1::ProgramReport &report) {
  Words parts;
  const auto any = [&](bool (v1::Classes::*has)() const) {
    return std::ranges::any_of(report.loops(),
                               [&](const v1::HotLoop &each) { return (each.classes().*has)(); });
  };
  if (any(&v1::Classes::reassoc))
    parts.emplace_back("last digits may differ, since floating point is reordered");
  if (any(&v1::Classes::ivdep))
    parts.emplace_back("correct only if the iterations of the nests so marked are independent");
  if (const v1::HandOver &handOver = report.hand_over(); handOver.allowed() && handOver.has_speedup())
    parts.push_back("clang " LOOPTUNE_LLVM_MAJOR " may round differently from " + handOver.compiler());
  return parts.empty() ? "bit-identical" : absl::StrJoin(parts, "; ");
}

std::string nextOf(const v1::ProgramReport &report, const Overview &overview, const TextStyle &style) {
  const auto commandWith = [&](const std::string &option) {
    return absl::StrCat(style.command, option.empty() ? "" : " ", option, style.flags);
  };
  const v1::LockChange &lock = report.lock();
  if (!lock.file().empty() && lock.added() + lock.removed() > 0)
    return style.file.empty() ? "build again, and then looptune verify"
                              : "build with `looptune cc` in front of the compiler";
  if (overview.won && !lock.file().empty())
    return "keep " + shortPath(lock.file()) + " as it is";
  if (overview.won && !report.edits().empty())
    return style.diff ? "apply the patch, and build as usual" : "build as usual";
  if (overview.won)
    return style.file.empty() ? "" : commandWith("--apply");
  if (report.hand_over().has_speedup() && !report.hand_over().allowed())
    return commandWith("--allow clang");
  for (const v1::HotLoop &loop : report.loops())
    for (const v1::Advice &advice : loop.advice())
      if (advice.action() == allowOption(advice.permissions()))
        return commandWith(advice.action());
  return nextAfterNoGain(overview.nests, commandWith(""));
}

} // namespace

Overview Overview::of(const v1::ProgramReport &report, const TextStyle &style) {
  Overview overview{.won = report.has_speedup(), .nests = nestsOf(report, style)};
  overview.result = describeResult(report, overview.nests);
  overview.bits = overview.won ? describeBits(report) : "";
  overview.next = style.command.empty() ? "" : nextOf(report, overview, style);
  overview.rest = describeRest(report, overview.nests);
  overview.timelines = {timelineOf(report, overview.nests)};

  const Words whole = describeWhole(report);
  overview.notes.assign(whole.begin() + 1, whole.end());
  for (const std::string &note : report.notes())
    overview.notes.push_back("note: " + note);
  for (const v1::SourceEdit &edit : report.edits())
    overview.notes.push_back(describeEdit(edit));
  for (const v1::LockChange::Removal &removal : report.lock().removals())
    overview.notes.push_back(
        absl::StrCat("removed ", removal.hint(), " at ", removal.place(), ": ", removal.reason()));
  if (const v1::LockChange &lock = report.lock(); !lock.file().empty())
    overview.notes.push_back(absl::StrCat(shortPath(lock.file()), ": ", lock.added(), " added, ", lock.kept(),
                                          " kept, ", lock.removed(), " removed"));

  if (report.has_hand_over())
    overview.setting.push_back(
        "your build has " + report.hand_over().compiler() +
        "; the loops' shares and figures are those under plain clang " LOOPTUNE_LLVM_MAJOR);
  for (const v1::Compilation &compilation : report.compilations())
    addOnce(overview.setting, describeCompilation(compilation, report.machine()));
  return overview;
}

} // namespace looptune
