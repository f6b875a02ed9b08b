// Each hot loop of a program, with its hint or what became of the search.
#include "client/cli/report/plain_words.h"
#include "client/cli/report/program_phrases.h"
#include "client/display/phrases.h"
#include "client/toolchain/compilation.h"
#include "proto/verdicts.h"
#include "support/files.h"
#include "support/llvm_release.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

namespace looptune {
namespace {

std::string spellingFor(const std::string &file) {
  if (isRust(file))
    return "lock";
  return isFortran(file) ? "fortran" : "";
}

std::string describeCoverage(const v1::ProgramReport &report) {
  const v1::Coverage &coverage = report.coverage();
  const auto inBrackets = [](const std::string &text) { return text.empty() ? "" : " (" + text + ")"; };
  return absl::StrCat(
      "coverage: ", describeShare(coverage.replayed() + coverage.rebuilt()), " of the run was tuned (",
      describeShare(coverage.replayed()), " by replay), ", describeShare(coverage.refused()), " refused, ",
      coverage.untried() > 0 ? describeShare(coverage.untried()) + " not tried, " : "",
      describeShare(coverage.minor()), " in minor loops, ", describeShare(coverage.outside_loops()),
      " outside loops", inBrackets(listLargest(report.outside_loops())), ", ",
      describeShare(coverage.foreign()), " in other code", inBrackets(listLargest(report.other_code())),
      coverage.waiting() >= worthNaming
          ? ", " + describeShare(coverage.waiting()) + " waiting for other threads or ranks"
          : "",
      "\n");
}

std::string describeGain(const v1::HotLoop &loop) {
  std::vector<std::string> parts;
  const bool confirmed = !loop.kept() || loop.in_place().low() > 1;
  if (loop.has_in_place())
    parts.push_back(describeSpeedup(loop.in_place()) + " in the program");
  else
    parts.emplace_back("its nest could not be timed apart from the program");
  if (loop.kept())
    parts.emplace_back("as in the lock");
  if (!anyOf(loop.classes()))
    parts.emplace_back("bit-identical");
  else if (loop.kept())
    parts.emplace_back(loop.classes().reassoc() ? "reorders floating point"
                                                : "asserts independent iterations");
  return (confirmed ? "faster: " : "kept, though these runs cannot confirm it: ") +
         absl::StrJoin(parts, "; ");
}

void addHandOver(const v1::HandOver &handOver, Words &lines) {
  constexpr std::size_t mostNamed = 3;
  std::map<std::string, Words> byReason;
  for (const v1::HandOver::File &file : handOver.files())
    byReason[file.wins() ? "" : file.reason()].push_back(shortPath(file.path()));
  for (auto [reason, files] : byReason) {
    const std::size_t count = files.size();
    files.resize(std::min(count, reason.empty() ? count : mostNamed));
    const std::string names =
        absl::StrJoin(files, ", ") +
        (count > files.size() ? absl::StrCat(" and ", count - files.size(), " more") : "");
    if (!reason.empty())
      lines.push_back(absl::StrCat("kept with its compiler: ", names, ": ", reason));
    else if (handOver.allowed())
      lines.push_back(
          absl::StrCat("handed from ", handOver.compiler(),
                       " to clang " LOOPTUNE_LLVM_MAJOR ", which may round differently: ", names));
    else
      lines.push_back(absl::StrCat("advice: --allow clang: ", describeSpeedup(handOver.speedup()),
                                   " for the whole program, by handing ", names,
                                   " to clang " LOOPTUNE_LLVM_MAJOR ", which may round differently"));
  }
}

std::string describeWidth(const v1::ProgramWorkload &workload) {
  return absl::StrCat(workload.ranks() > 1 ? absl::StrCat(", on ", workload.ranks(), " ranks") : "",
                      workload.threads() > 1 ? absl::StrCat(", on ", workload.threads(), " threads") : "");
}

std::string describeHotLoop(const v1::HotLoop &loop) {
  constexpr std::size_t longestName = 60;
  std::string text = absl::StrFormat("%s:%d:%d in %s%s", shortPath(loop.place().file()), loop.place().line(),
                                     loop.place().column(), loop.function().substr(0, longestName),
                                     loop.function().size() > longestName ? "..." : "");
  if (!loop.library_function().empty())
    absl::StrAppend(&text, ", the loop of ", loop.library_function());
  if (!loop.trip_counts().empty())
    absl::StrAppend(
        &text, ", ",
        absl::StrJoin(loop.trip_counts(), "/",
                      [](std::string *out, double trips) { absl::StrAppendFormat(out, "%.0f", trips); }),
        " iterations");
  return text;
}

/// A nest's hints have one figure, which stands at the first of them.
Words describeOutcome(const v1::HotLoop &loop, const std::string &emit, bool isFirstWin) {
  Words lines;
  if (loop.method() == v1::HotLoop::REBUILT && !loop.obstacle().empty())
    lines.push_back("not replayed: " + loop.obstacle());
  if (loop.kind() == v1::Verdict::FASTER) {
    lines.push_back(isFirstWin ? describeGain(loop) : "part of that win");
    if (loop.has_guard())
      for (const absl::string_view each : absl::StrSplit(describeGuard(loop.guard()), '\n'))
        lines.emplace_back(each);
    for (const absl::string_view each : absl::StrSplit(spellingOf(loop, emit), '\n'))
      lines.push_back(absl::StrCat("  ", each));
    if (const std::string missed = describeMissedBranches(loop.branch_coverage(), "recorded call");
        !missed.empty())
      lines.push_back("note: " + missed);
  } else {
    lines.push_back(
        absl::StrCat(loop.method() == v1::HotLoop::UNTRIED ? "not tried" : describeKind(loop.kind()), ": ",
                     loop.reason()));
  }
  if (const std::string callees = listLargest(loop.callees()); !callees.empty())
    lines.push_back("its share includes " + callees);
  return lines;
}

} // namespace

std::string listLargest(const google::protobuf::RepeatedPtrField<v1::OtherCode> &list) {
  constexpr std::size_t mostNamed = 4;
  Words names;
  for (const v1::OtherCode &code : list)
    if (code.share() >= worthNaming && names.size() < mostNamed)
      names.push_back(code.name() + " " + describeShare(code.share()));
  return absl::StrJoin(names, ", ");
}

std::string spellingOf(const v1::HotLoop &loop, const std::string &emit) {
  return loop.library_function().empty()
             ? spell(loop.annotation(), emit.empty() ? spellingFor(loop.place().file()) : emit)
             : spellForLibrary(loop.annotation());
}

Words describeWhole(const v1::ProgramReport &report) {
  Words lines{"whole program: keep the default"};
  if (report.has_speedup()) {
    const v1::ProgramWorkload &first = report.workloads(0);
    lines[0] = absl::StrCat(
        "whole program: ", describeSpeedup(report.speedup()),
        report.has_hand_over() ? " over " + report.hand_over().compiler() : "", " in ", first.pairs(),
        " pairs of runs", report.workloads_size() > 1 ? "" : describeWidth(first),
        report.speedup().low() > 1 || report.speedup().high() < 1 ? "" : ", which is too small to verify");
    if (report.workloads_size() > 1)
      for (const v1::ProgramWorkload &each : report.workloads())
        lines.push_back(absl::StrCat("workload: ", describeSpeedup(each.speedup()), " for ",
                                     absl::StrJoin(each.command(), " "), describeWidth(each)));
  }
  addHandOver(report.hand_over(), lines);
  if (report.has_speedup() || report.hand_over().has_speedup())
    lines.push_back("outputs: " + report.outputs());
  return lines;
}

std::string verificationReport(const v1::ProgramReport &report) {
  std::string text = absl::StrJoin(describeWhole(report), "\n") + "\n";
  for (const std::string &note : report.notes())
    absl::StrAppend(&text, "note: ", note, "\n");
  return printable(text);
}

std::string detailsOf(const v1::ProgramReport &report, const TextStyle &style) {
  std::string text = "\n" + describeCoverage(report) + "\n";
  // The loops of a nest share their notes.
  std::set<std::pair<unsigned, std::string>> noted;
  std::set<unsigned> won;
  for (const v1::HotLoop &loop : report.loops()) {
    absl::StrAppendFormat(&text, "%5.1f%%  %s\n", 100 * loop.share(), describeHotLoop(loop));
    for (const std::string &line : describeOutcome(
             loop, style.emit, loop.kind() == v1::Verdict::FASTER && won.insert(loop.nest()).second))
      absl::StrAppend(&text, "        ", line, "\n");
    for (const std::string &note : loop.notes())
      if (noted.emplace(loop.nest(), note).second)
        absl::StrAppend(&text, "        note: ", note, "\n");
    for (const v1::Advice &advice : loop.advice())
      absl::StrAppend(&text, "        advice: ", advice.text(), "\n");
  }
  return printable(text);
}

} // namespace looptune
