#include "client/cli/report/reports.h"
#include "client/display/phrases.h"
#include "client/toolchain/compilation.h"
#include "proto/verdicts.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

namespace looptune {
namespace {

std::string describeCoverage(const v1::Coverage &coverage) {
  const auto percent = [](double share) { return absl::StrFormat("%.0f%%", 100 * share); };
  return absl::StrCat("coverage: ", percent(coverage.replayed() + coverage.rebuilt()),
                      " of the run was tuned (", percent(coverage.replayed()), " by replay), ",
                      percent(coverage.refused()), " refused, ", percent(coverage.minor()),
                      " in minor loops, ", percent(coverage.outside_loops()), " outside loops, ",
                      percent(coverage.foreign()), " in other code\n");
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

std::string describeLoop(const v1::HotLoop &loop, const std::string &emit) {
  constexpr std::size_t longestName = 60;
  std::string text =
      absl::StrFormat("%5.1f%%  %s:%d:%d in %s%s", 100 * loop.share(), shortPath(loop.place().file()),
                      loop.place().line(), loop.place().column(), loop.function().substr(0, longestName),
                      loop.function().size() > longestName ? "..." : "");
  if (!loop.trip_counts().empty())
    absl::StrAppend(
        &text, ", ",
        absl::StrJoin(loop.trip_counts(), "/",
                      [](std::string *out, double trips) { absl::StrAppendFormat(out, "%.0f", trips); }),
        " iterations");
  const auto line = [&](absl::string_view words) { absl::StrAppend(&text, "\n        ", words); };
  if (loop.method() == v1::HotLoop::REBUILT && !loop.obstacle().empty())
    line("not replayed: " + loop.obstacle());
  if (loop.kind() == v1::Verdict::FASTER) {
    line(describeGain(loop));
    if (loop.has_guard())
      for (const absl::string_view each : absl::StrSplit(describeGuard(loop.guard()), '\n'))
        line(each);
    for (const absl::string_view each : absl::StrSplit(
             spell(loop.annotation(), emit.empty() && isFortran(loop.place().file()) ? "fortran" : emit),
             '\n'))
      line(absl::StrCat("  ", each));
  } else {
    line(absl::StrCat(describeKind(loop.kind()), ": ", loop.reason()));
  }
  for (const v1::Advice &advice : loop.advice())
    line("advice: " + advice.text());
  for (const std::string &note : loop.notes())
    line("note: " + note);
  return text + "\n";
}

std::string describeWhole(const v1::ProgramReport &report) {
  if (!report.has_speedup())
    return "whole program: keep the default\n";
  const auto worst = std::ranges::min_element(report.workloads(), {},
                                              [](const auto &each) { return each.speedup().estimate(); });
  std::string text = absl::StrCat("whole program: ", describeSpeedup(report.speedup()), " in ",
                                  worst->pairs(), " pairs of runs",
                                  report.speedup().low() > 1 ? "" : ", which is too small to verify", "\n");
  if (report.workloads_size() > 1)
    absl::StrAppend(&text, "worst workload: ", describeSpeedup(worst->speedup()), " for ",
                    absl::StrJoin(worst->command(), " "), "\n");
  return absl::StrCat(text, "outputs: ", report.outputs(), "\n");
}

} // namespace

std::string programReport(const v1::ProgramReport &report, const std::string &emit) {
  std::string text;
  std::set<std::string> said;
  for (const v1::Compilation &compilation : report.compilations())
    if (const std::string line = describeCompilation(compilation, report.machine()); said.insert(line).second)
      text += line + "\n";
  text += describeCoverage(report.coverage()) + "\n";
  for (const v1::HotLoop &loop : report.loops())
    text += describeLoop(loop, emit);
  absl::StrAppend(&text, report.loops().empty() ? "no loop is hot\n" : "", "\n", describeWhole(report));
  for (const std::string &note : report.notes())
    absl::StrAppend(&text, "note: ", note, "\n");
  for (const v1::SourceEdit &edit : report.edits())
    absl::StrAppend(&text, describeEdit(edit), "\n");
  for (const v1::LockChange::Removal &removal : report.lock().removals())
    absl::StrAppend(&text, "removed ", removal.hint(), " at ", removal.place(), ": ", removal.reason(), "\n");
  if (const v1::LockChange &lock = report.lock(); report.has_lock())
    absl::StrAppend(&text, shortPath(lock.file()), ": ", lock.added(), " added, ", lock.kept(), " kept, ",
                    lock.removed(), " removed",
                    lock.added() + lock.removed() > 0 ? "; build again to apply it" : "", "\n");
  return printable(text);
}

} // namespace looptune
