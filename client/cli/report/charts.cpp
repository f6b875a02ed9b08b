// The page's charts of the search and of the deciding experiment.
#include "client/cli/report/page.h"
#include "client/display/phrases.h"
#include "proto/verdicts.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

namespace looptune {
namespace {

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
  return wrap("div", html + "</tr></table>", "scrolls") +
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
  const v1::Measurement &measurement = bestVerdictOf(report).measurement();
  if (bestVerdictOf(report).has_measurement())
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
  return absl::StrCat(svg, R"(</g><polyline points=")", path, R"("/></svg>)");
}

} // namespace

std::string drawMeasurements(const Nest &nest) {
  std::string html;
  for (const v1::LoopReport *loop : nest.loopReports) {
    const std::string charts =
        panel("Speed-up by width and interleave", heatMap(HeatMap(*nest.report, *loop))) +
        panel("Speed-ups with 95% intervals", intervals(*loop)) +
        panel("Speed-up against size", bySize(bestVerdictOf(*loop)));
    if (!charts.empty())
      html += element("p", describePlace(*nest.report, loop->loop())) + wrap("div", charts, "side");
  }
  return html;
}

} // namespace looptune
