#include "client/cli/report/page.h"
#include "client/cli/report/program_phrases.h"
#include "client/cli/report/reports.h"
#include "client/display/phrases.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {
namespace {

std::string row(double share, const std::string &cells) {
  constexpr double widestBar = 8;
  return absl::StrFormat(
      R"(<tr><td class="share">%.1f%%</td><td><span class="bar" style="width: %.2frem"></span></td>%s</tr>)"
      "\n",
      100 * share, widestBar * share, cells);
}

std::string section(const char *title, const std::string &rows, const char *ifEmpty) {
  return element("h2", title) +
         (rows.empty() ? element("p", ifEmpty, "faint") : R"(<table class="summary">)" + rows + "</table>\n");
}

std::string timeRows(const v1::ProgramReport &report) {
  const v1::Coverage &coverage = report.coverage();
  std::vector<std::pair<double, std::string>> parts{
      {coverage.replayed(), "hot loops, timed by replay"},
      {coverage.rebuilt(), "hot loops, timed in place"},
      {coverage.refused(), "hot loops that cannot be tuned"},
      {coverage.minor(), "minor loops"},
      {coverage.untried(), "hot loops that were not tried"},
      {coverage.waiting(), "waiting for other threads or ranks"}};
  for (const v1::OtherCode &code : report.outside_loops())
    parts.emplace_back(code.share(), "outside loops: " + code.name());
  for (const v1::OtherCode &code : report.other_code())
    parts.emplace_back(code.share(), "other code: " + code.name());
  std::string rows;
  for (const auto &[share, name] : parts)
    rows += share > 0 ? row(share, element("td", name)) : "";
  return rows;
}

std::string loopRows(const v1::ProgramReport &report, bool won, const std::string &emit) {
  std::string rows;
  for (const v1::HotLoop &loop : report.loops())
    if ((loop.kind() == v1::Verdict::FASTER) == won)
      rows += row(loop.share(), element("td", describeHotLoop(loop)) + "<td>" +
                                    absl::StrJoin(describeOutcome(loop, emit), "",
                                                  [](std::string *out, const std::string &line) {
                                                    *out += line.starts_with("  ")
                                                                ? element("pre", line.substr(2))
                                                                : element("div", line);
                                                  }) +
                                    "</td>");
  return rows;
}

std::string adviceRows(const v1::ProgramReport &report) {
  const double locked = report.has_speedup() ? report.speedup().estimate() : 1;
  std::string rows;
  const auto add = [&](const v1::Speedup &whole, const std::string &text, const std::string &where) {
    absl::StrAppend(&rows, "<tr>",
                    element("td", absl::StrFormat("%.2fx more", whole.estimate() / locked), "faster share"),
                    element("td", text), element("td", where, "faint"), "</tr>\n");
  };
  if (const v1::HandOver &handOver = report.hand_over(); handOver.has_speedup() && !handOver.allowed())
    add(handOver.speedup(),
        "--allow clang: " + describeSpeedup(handOver.speedup()) + " for the whole program", "");
  for (const v1::HotLoop &loop : report.loops())
    for (const v1::Advice &advice : loop.advice())
      add(advice.whole_program(), advice.text(), describeHotLoop(loop));
  return rows;
}

} // namespace

std::string htmlReport(const v1::ProgramReport &report, const std::string &emit) {
  std::string html = pageHead;
  for (const v1::Compilation &compilation : report.compilations())
    html += element("p", describeCompilation(compilation, report.machine()), "faint");
  for (const v1::ProgramWorkload &workload : report.workloads())
    html += element("p", "workload: " + absl::StrJoin(workload.command(), " "), "faint");
  const Words whole = describeWhole(report);
  for (const std::string &line : whole)
    html += element("p", line, &line == whole.data() && report.speedup().low() > 1 ? "faster" : nullptr);
  for (const std::string &note : report.notes())
    html += element("p", "note: " + note);
  return absl::StrCat(
      html, section("Where the time goes", timeRows(report), "Nothing was sampled."),
      section("What was won", loopRows(report, true, emit), "No hint gains."),
      section("What each permission would add to the whole", adviceRows(report),
              "None that was tried gains."),
      section("What stands in the way of the rest", loopRows(report, false, emit), "No other loop is hot."),
      "</body></html>\n");
}

} // namespace looptune
