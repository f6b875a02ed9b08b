#include "client/cli/report/page.h"
#include "client/cli/report/reports.h"
#include "client/display/phrases.h"
#include "proto/verdicts.h"
#include "support/command_error.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

namespace looptune {
namespace {

std::string panel(const char *title, const std::string &html) {
  return html.empty() ? "" : absl::StrCat("<div>", element("h4", title), html, "</div>\n");
}

std::string describeWin(const v1::Loop &loop, const v1::Verdict &verdict) {
  const std::string missed = describeMissedBranches(verdict.branch_coverage());
  return absl::StrCat(", ", describeSafety(loop, verdict), "; ", describeRange(verdict),
                      missed.empty() ? "" : "; ", missed);
}

std::string lockVerdictIn(const v1::FunctionReport &function, const v1::LoopReport &report) {
  const v1::Verdict &verdict = report.for_lock();
  if (!lockDiffers(function) || !isFasterInLock(report))
    return "";
  return absl::StrCat(
      "<p>",
      element("span", "faster through the lock: " + describeSpeedup(verdict.measurement().speedup()),
              "faster"),
      escape(describeWin(report.loop(), verdict)), "</p>",
      element("pre", absl::StrCat(spell(verdict.annotation(), ""), "\n",
                                  verdict.has_guard() ? describeGuard(verdict.guard()) : "")));
}

std::string verdictOf(const v1::LoopReport &report) {
  const v1::Verdict &verdict = report.verdict();
  if (verdict.kind() != v1::Verdict::FASTER)
    return element("span", absl::StrCat(describeKind(verdict.kind()), ": ", verdict.reason()));
  return element("span", "faster: " + describeSpeedup(verdict.measurement().speedup()), "faster") +
         escape(describeWin(report.loop(), verdict));
}

std::string heatMap(const HeatMap &map) {
  if (map.cells.size() < 2)
    return "";
  std::string html = R"(<table class="heat"><tr><th class="faint">interleave \ width</th>)";
  for (const unsigned width : map.widths)
    absl::StrAppend(&html, "<th>", width, "</th>");
  for (const unsigned interleave : map.interleaves) {
    absl::StrAppend(&html, "</tr><tr><th>", interleave, "</th>");
    for (const unsigned width : map.widths) {
      const auto cell = map.cells.find({width, interleave});
      if (cell == map.cells.end())
        html += "<td></td>";
      else
        absl::StrAppendFormat(&html, R"(<td style="background: hsl(%d 75%% %.0f%%%s">%.2f%s</td>)",
                              cell->second < 1 ? 8 : 212,
                              97 - (35 * std::min(std::abs(std::log2(cell->second)), 1.0)), ")", cell->second,
                              cell->first == map.byDefault ? "*" : "");
    }
  }
  return html + "</tr></table>" +
         element("p", "From the search's few samples. * is the default; an empty cell was not timed.",
                 "faint");
}

/// Maps speed-ups to pixels on a logarithmic scale that includes 1.
struct Scale {
  double low = 0.95;
  double high = 1.05;
  double from = 0;
  double to = 0;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  [[nodiscard]] double operator()(double value) const {
    return from + ((to - from) * std::log(std::clamp(value, low, high) / low) / std::log(high / low));
  }
};

std::string intervals(const v1::LoopReport &report) {
  std::vector<std::pair<std::string, v1::Speedup>> rows;
  const v1::Measurement &measurement = report.verdict().measurement();
  if (report.verdict().has_measurement())
    rows.emplace_back("one input, repeated", measurement.on_repeated_input());
  if (measurement.on_rotating_inputs().estimate() != measurement.on_repeated_input().estimate())
    rows.emplace_back("inputs that rotate", measurement.on_rotating_inputs());
  if (measurement.has_on_cold_memory())
    rows.emplace_back("cold memory", measurement.on_cold_memory());
  for (int index = 0; index < measurement.by_workload_size() && measurement.by_workload_size() > 1; ++index)
    rows.emplace_back(absl::StrCat("workload ", index + 1), measurement.by_workload(index));
  for (int index = 0; index < report.verdict().advice_size(); ++index)
    rows.emplace_back(absl::StrCat("advice ", index + 1),
                      report.verdict().advice(index).measurement().speedup());
  if (rows.empty())
    return "";

  Scale x{.from = 140, .to = 370};
  for (const auto &[name, speedup] : rows) {
    x.include(speedup.low());
    x.include(speedup.high());
  }
  const std::size_t height = (26 * rows.size()) + 4;
  std::string svg = absl::StrFormat(
      R"(<svg role="img" viewBox="0 0 520 %d" width="520"><line class="axis" x1="%.1f" x2="%.1f" y2="%d"/>)"
      R"(<text x="%.1f" y="%d" text-anchor="middle">1x</text>)",
      height + 18, x(1), x(1), height, x(1), height + 14);
  int y = 14;
  for (const auto &[name, speedup] : rows) {
    absl::StrAppendFormat(&svg,
                          R"(<text y="%d">%s</text><line class="data" x1="%.1f" x2="%.1f" y1="%d" y2="%d"/>)"
                          R"(<circle class="data" cx="%.1f" cy="%d" r="2.5"/><text x="384" y="%d">%s</text>)",
                          y + 4, escape(name), x(speedup.low()), x(speedup.high()), y, y,
                          x(speedup.estimate()), y, y + 4, describeSpeedup(speedup));
    y += 26;
  }
  return svg + "</svg>";
}

std::string bySize(const v1::Verdict &verdict) {
  std::vector<const v1::Verdict::SizePoint *> points;
  for (const v1::Verdict::SizePoint &point : verdict.by_size())
    if (point.trip_count() > 0)
      points.push_back(&point);
  if (points.size() < 2 || points.front()->trip_count() == points.back()->trip_count())
    return "";
  const Scale x{points.front()->trip_count(), points.back()->trip_count(), 45, 495};
  Scale y{.from = 160, .to = 22};
  for (const auto *point : points)
    y.include(point->speedup().estimate());
  std::string svg = absl::StrFormat(
      R"(<svg role="img" viewBox="0 0 520 205" width="520"><line class="axis" x1="25" x2="515" y1="%.1f" y2="%.1f"/>)"
      R"(<text y="%.1f">1x</text><g text-anchor="middle"><text x="270" y="200">iterations</text>)",
      y(1), y(1), y(1) + 4);
  std::string path;
  double labelled = 0;
  for (const auto *point : points) {
    const double across = x(point->trip_count());
    const v1::Speedup &speedup = point->speedup();
    absl::StrAppendFormat(&path, "%.1f,%.1f ", across, y(speedup.estimate()));
    absl::StrAppendFormat(
        &svg,
        R"(<line class="data" x1="%.1f" x2="%.1f" y1="%.1f" y2="%.1f"/><circle class="data" cx="%.1f" cy="%.1f" r="2"/>)",
        across, across, y(speedup.low()), y(speedup.high()), across, y(speedup.estimate()));
    if (across - labelled < 30)
      continue;
    labelled = across;
    absl::StrAppendFormat(&svg, R"(<text x="%.1f" y="%.1f">%.2f</text><text x="%.1f" y="182">%.0f</text>)",
                          across, y(speedup.estimate()) - 9, speedup.estimate(), across, point->trip_count());
  }
  return absl::StrCat(svg, R"(</g><polyline fill="none" stroke="#1f66b3" points=")", path, R"("/></svg>)");
}

std::string sourceWithHint(const v1::LoopReport &report) {
  constexpr unsigned linesBefore = 4;
  constexpr unsigned linesAfter = 12;
  const bool isUsers = !report.loop().has_called_at();
  const v1::Place &place = isUsers ? report.loop().place() : report.loop().called_at();
  std::string source;
  try {
    source = place.line() > 0 ? readFile(place.file()) : "";
  } catch (const CommandError &) {
    return ""; // IR may name a source that is not on this machine.
  }
  const v1::Annotation &annotation = report.verdict().annotation();
  std::string html;
  unsigned number = 0;
  for (const absl::string_view line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(source), '\n')) {
    if (++number == place.line() && isUsers)
      for (const absl::string_view hint : absl::StrSplit(
               annotation.has_pragma() ? annotation.pragma() : annotation.llvm(), '\n', absl::SkipEmpty()))
        absl::StrAppend(&html, "    + ", element("mark", hint), "\n");
    if (number + linesBefore >= place.line() && number <= place.line() + linesAfter)
      absl::StrAppend(&html, element("span", absl::StrFormat("%5d ", number), "faint"),
                      escape(absl::StripSuffix(line, "\r")), "\n");
  }
  return source.empty() ? "" : "<pre>" + html + "</pre>";
}

std::string functionSection(const v1::FunctionReport &function) {
  std::string html = element("h2", function.name());
  for (const v1::WorkloadReport &workload : function.workloads())
    html +=
        element("p",
                absl::StrCat(describeInputs(workload, false), " \u00B7 ", describeInputs(workload, true),
                             " \u00B7 ", describeTime(workload.nanoseconds_per_call()), " a call by default"),
                "faint");
  for (const v1::LoopReport &report : function.loops()) {
    const v1::Verdict &verdict = report.verdict();
    absl::StrAppend(
        &html, element("h3", describePlace(function, report.loop())), lockVerdictIn(function, report), "<p>",
        verdictOf(report), "</p>",
        element("p",
                "By default: " + describeEffect(report.loop().by_default()) +
                    (verdict.has_effect() ? ". With the hint: " + describeEffect(verdict.effect()) : "") +
                    "."));
    if (!verdict.pragma_conflict().empty())
      html += element("p", "Do not put it in the source: " + verdict.pragma_conflict() + ".");
    for (int index = 0; index < verdict.advice_size(); ++index)
      html += element("p", absl::StrCat("Advice ", index + 1, ": ", verdict.advice(index).text(), "."));
    absl::StrAppend(&html, R"(<div class="side">)", panel("Source", sourceWithHint(report)),
                    panel("Speed-up by width and interleave", heatMap(HeatMap(function, report))),
                    panel("Speed-ups with 95% intervals", intervals(report)),
                    panel("Speed-up against size", bySize(bestVerdictOf(report))), "</div>");
  }
  for (const std::string &note : function.notes())
    html += element("p", "Note: " + note + ".");
  const auto listing = [](const std::string &assembly) {
    return assembly.empty() ? "" : element("pre", assembly);
  };
  return absl::StrCat(html, R"(<div class="side">)",
                      panel("The loops' assembly by default", listing(function.default_assembly())),
                      panel("With the hints", listing(function.hinted_assembly())), "</div>\n");
}

} // namespace

std::string htmlReport(const v1::Answer &answer) {
  std::string html =
      pageHead + element("p",
                         absl::StrCat(describeCompilation(answer), ", ", answer.machine().cpu_model(),
                                      ", LLVM ", answer.machine().llvm_version()),
                         "faint");
  for (const std::string &note : answer.notes())
    html += element("p", "Note: " + note + ".");
  html += R"(<table class="summary"><tr><th>Function</th><th>Loop</th><th>Verdict</th></tr>)";
  for (const v1::FunctionReport &function : answer.functions()) {
    const std::string name = "<tr>" + element("td", function.name());
    if (function.has_error())
      absl::StrAppend(&html, name, "<td></td>", element("td", "error: " + function.error().message()),
                      "</tr>\n");
    for (const v1::LoopReport &report : function.loops())
      absl::StrAppend(&html, name, element("td", describePlace(function, report.loop())), "<td>",
                      verdictOf(report), "</td></tr>\n");
  }
  html += "</table>\n";
  for (const v1::FunctionReport &function : answer.functions())
    if (!function.loops().empty())
      html += functionSection(function);
  return html + "</body></html>\n";
}

} // namespace looptune
