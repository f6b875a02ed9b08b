// Lays an Overview out as one HTML page, which has no script and fetches nothing.
#include "client/cli/report/page.h"
#include "client/cli/report/plain_words.h"
#include "client/display/phrases.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

std::string paragraphs(const Words &lines, const char *style = nullptr) {
  std::string html;
  for (const std::string &line : lines)
    html += line.empty() ? "" : wrap("p", prose(line), style);
  return html;
}

std::string labelled(const char *label, const std::string &text, const char *style = nullptr) {
  return text.empty() ? "" : wrap("p", element("b", label, style) + " " + prose(text));
}

std::string onDemand(const std::string &title, const std::string &html) {
  return html.empty() ? "" : wrap("details", element("summary", title) + html);
}

std::string headOf(const Overview &overview) {
  const bool isCommand = overview.next.starts_with("looptune ");
  return wrap("header", element("h1", overview.result, overview.won ? "faster" : nullptr) +
                            labelled("Results:", overview.bits) +
                            (isCommand ? wrap("p", "<b>Next:</b> " + element("code", overview.next), "next")
                                       : labelled("Next:", overview.next)));
}

/// What was done to the nest, or what holds it back, in one line.
std::string gistOf(const Nest &nest) {
  if (nest.won)
    return describeChange(nest);
  const std::string limit = describeLimit(nest);
  return !limit.empty() || nest.reasons.empty() ? limit : describeReason(mainReasonsOf(nest).back(), nest);
}

std::string summaryOf(const Overview &overview) {
  std::string rows = R"(<tr><th class="number">Share</th><th class="number">Gain</th><th>Nest</th></tr>)";
  for (int number = 0; const Nest &nest : overview.nests) {
    if (++number; nest.minor)
      continue;
    absl::StrAppend(&rows, "<tr>", element("td", nest.share > 0 ? describeShare(nest.share) : "", "number"),
                    element("td",
                            nest.gain  ? describeFactor(nest.gain->estimate())
                            : nest.won ? "faster"
                                       : "none",
                            nest.won ? "number faster" : "number faint"),
                    "<td><a href=\"#nest", number, "\">", escape(describeNest(nest)), "</a><br>",
                    prose(gistOf(nest)), "</td></tr>\n");
  }
  return (overview.nests.empty() ? "" : wrap("table", rows, "summary")) + paragraphs(overview.rest, "faint");
}

std::string reasonsOf(const Nest &nest) {
  const std::size_t main = mainReasonsOf(nest).size();
  std::string first;
  std::string others;
  for (std::size_t rank = 0; const v1::Reason &reason : nest.reasons)
    (rank++ < main ? first : others) +=
        labelled("Why:", describeReason(reason, nest), "why") + labelled("Try:", reason.remedy());
  return first + onDemand("What else holds it back", others);
}

std::string assemblyOf(const Nest &nest) {
  const auto listing = [](const std::string &code) {
    return code.empty() ? "" : element("pre", code, "plain");
  };
  const std::string both = panel("By default", listing(nest.defaultAssembly)) +
                           panel("With the hints", listing(nest.won ? nest.hintedAssembly : ""));
  return both.empty() ? "" : wrap("div", both, "side");
}

std::string sectionOf(const Nest &nest, int number) {
  std::string html = element("h3", describeNest(nest));
  if (nest.won)
    html += wrap("p", element("span", nest.gain ? describeSpeedup(*nest.gain) : "faster", "faster") + ": " +
                          prose(describeChange(nest)));
  html += labelled("Limit:", describeLimit(nest), "why") + reasonsOf(nest);
  for (const std::string &advice : nest.advice)
    html += labelled("Advice:", advice);
  return absl::StrCat("<section id=\"nest", number, "\">", html, paragraphs(nest.remarks),
                      wrap("div",
                           panel("Source", quoteSource(nest)) +
                               wrap("div", panel("As it now runs", drawNest(nest)) +
                                               panel("Against this machine's limits", drawRates(nest))),
                           "side"),
                      onDemand("Measurements", paragraphs(nest.details) + drawMeasurements(nest)),
                      onDemand("Assembly", assemblyOf(nest)), "</section>\n");
}

std::string pageOf(const Overview &overview) {
  std::string times;
  for (const Timeline &timeline : overview.timelines)
    times += drawTimeline(timeline);
  std::string main;
  std::string minor;
  for (int number = 0; const Nest &nest : overview.nests)
    (nest.minor ? minor : main) += sectionOf(nest, ++number);
  return absl::StrCat(pageHead, headOf(overview), times.empty() ? "" : "<h2>Where the time goes</h2>", times,
                      summaryOf(overview), main, onDemand("The smaller nests", minor),
                      wrap("section", paragraphs(overview.notes) + paragraphs(overview.setting, "faint")),
                      "</body></html>\n");
}

} // namespace

std::string prose(const std::string &text) {
  const Words parts = absl::StrSplit(text, '`');
  if (parts.size() % 2 == 0)
    return escape(text);
  std::string html;
  for (std::size_t index = 0; index < parts.size(); ++index)
    html += index % 2 == 0 ? escape(parts[index]) : element("code", parts[index]);
  return html;
}

std::string htmlReport(const v1::Answer &answer, const TextStyle &style) {
  Overview overview = Overview::of(answer, style);
  for (const v1::FunctionReport &function : answer.functions())
    if (function.has_error())
      overview.rest.push_back("error: " + function.name() + ": " + function.error().message());
  overview.setting.push_back(answer.machine().cpu_model() + ", LLVM " + answer.machine().llvm_version());
  return pageOf(overview);
}

std::string htmlReport(const v1::ProgramReport &report, const TextStyle &style) {
  Overview overview = Overview::of(report, style);
  for (const v1::ProgramWorkload &workload : report.workloads())
    overview.setting.push_back("workload: " + absl::StrJoin(workload.command(), " "));
  overview.setting.push_back(report.machine().cpu_model() + ", LLVM " + report.machine().llvm_version());
  return pageOf(overview);
}

} // namespace looptune
