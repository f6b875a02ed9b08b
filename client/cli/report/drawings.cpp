// The page's pictures of time, of a nest and of the machine's limits.
#include "client/cli/report/page.h"
#include "client/cli/report/plain_words.h"
#include "client/display/phrases.h"
#include "passes/hint/settings.h"

#include <absl/strings/str_format.h>

namespace looptune {
namespace {

std::string barRow(const std::string &label, const std::string &bar, const std::string &figure) {
  return element("span", label) + bar + element("span", figure);
}

std::string segment(double share, const char *style, const std::string &title,
                    const std::string &label = "") {
  return absl::StrFormat(R"(<span class="%s" style="width: %.2f%%" title="%s">%s</span>)", style,
                         100 * std::clamp(share, 0.0, 1.0), escape(title), escape(label));
}

/// The iterations that one step runs: lanes across, and jammed or interleaved groups down.
std::string drawStep(const NestLoop &loop) {
  constexpr unsigned mostAcross = 32;
  constexpr unsigned mostDown = 16;
  const Settings hint = readSettings(loop.hint);
  const bool isChanged = !describeChange(loop).empty();
  const unsigned lanes = isChanged ? std::max({hint.width, hint.outerWidth, hint.searchWidth, 1U})
                                   : std::max(loop.byDefault.width(), 1U);
  const unsigned groups = isChanged ? std::max({hint.interleave, hint.jam, hint.outerJam, hint.skew, 1U})
                                    : std::max(loop.byDefault.interleave(), 1U);
  const unsigned across = std::min(lanes, mostAcross);
  const unsigned cells = across * std::min<std::uint64_t>(std::uint64_t{groups} * (lanes / across), mostDown);
  std::string html;
  for (unsigned cell = 0; cell < cells && cells > 1; ++cell)
    html += "<span></span>";
  return html.empty() ? ""
                      : absl::StrFormat(
                            R"(<div class="step" style="grid-template-columns: repeat(%d, 7px%s">%s</div>)",
                            across, ")", html);
}

/// An interchanged loop runs inside the loop that it holds in the source.
std::vector<NestLoop> inRunningOrder(std::vector<NestLoop> loops) {
  const auto holdsOneLoop = [&](std::size_t at) {
    int children = 0;
    for (std::size_t next = at + 1; next < loops.size() && loops[next].depth > loops[at].depth; ++next)
      children += loops[next].depth == loops[at].depth + 1 ? 1 : 0;
    return children == 1;
  };
  for (std::size_t at = loops.size(); at-- > 0;)
    if (readSettings(loops[at].hint).interchange && holdsOneLoop(at)) {
      std::swap(loops[at], loops[at + 1]);
      std::swap(loops[at].depth, loops[at + 1].depth);
      std::swap(loops[at].condition, loops[at + 1].condition);
    }
  return loops;
}

/// What LLVM does with a loop is known only while its nest has no hint.
std::string describeRun(const NestLoop &loop, const Nest &nest) {
  if (const std::string change = describeChange(loop); !change.empty() || nest.won)
    return change;
  const v1::Effect &effect = loop.byDefault;
  if (!effect.replaced_by().empty() || (effect.fully_unrolled() && effect.width() <= 1))
    return describeEffect(effect);
  return effect.width() > 1 ? absl::StrCat(effect.width(), " iterations at a time")
                            : "one iteration at a time";
}

} // namespace

std::string drawTimeline(const Timeline &timeline) {
  constexpr double roomForLabel = 0.12;
  double total = 0;
  for (const Timeline::Part &part : timeline.parts)
    total += part.after;
  const double scale = 1 / std::max(total, 1.0);
  std::string before;
  std::string after;
  for (const Timeline::Part &part : timeline.parts) {
    const char *style = part.won ? "won" : part.label.empty() ? "" : "held";
    before += segment(scale * part.before, style, part.name + ": " + describeShare(part.before),
                      part.before > roomForLabel && timeline.parts.size() > 1 ? part.label : "");
    after += segment(scale * part.after, style, part.name);
  }
  const bool gains = std::ranges::any_of(timeline.parts, &Timeline::Part::won);
  return element("p", timeline.title, "faint") +
         wrap("div",
              barRow(gains ? "before" : "now", wrap("div", before, "bar"),
                     describeTime(timeline.nanoseconds)) +
                  (gains ? barRow("after", wrap("div", after, "bar"),
                                  describeTime(timeline.nanoseconds * total))
                         : ""),
              "bars");
}

std::string drawNest(const Nest &nest) {
  std::string html;
  // What ends each of the boxes that are open.
  Words ends;
  const auto closeDownTo = [&](int depth) {
    for (; std::ssize(ends) > depth; ends.pop_back())
      html += ends.back();
  };
  for (const NestLoop &loop : inRunningOrder(nest.loops)) {
    closeDownTo(loop.depth);
    ends.emplace_back("</div>");
    if (!loop.condition.empty()) {
      html += R"(<div class="box guard">)" + wrap("p", prose(loop.condition));
      ends.back() += element("p", "otherwise as it was", "faint") + "</div>";
    }
    const std::string run = describeRun(loop, nest);
    const std::string facts =
        absl::StrCat(loop.place.line() > 0 ? absl::StrCat("line ", loop.place.line()) : "",
                     loop.trips > 0 ? absl::StrFormat(", %.0f iterations", loop.trips) : "");
    absl::StrAppend(&html, "<div class=\"box", nest.won && !run.empty() ? " changed" : "", "\">",
                    element("code", loop.counter.empty() ? "loop" : "for " + loop.counter), " ",
                    element("span", facts, "faint"),
                    run.empty() ? "" : wrap("p", prose(run)) + drawStep(loop));
  }
  closeDownTo(0);
  return html;
}

std::string drawRates(const Nest &nest) {
  std::string html;
  for (const v1::Rate &rate : nest.rates) {
    const auto row = [&](const char *label, double use, const char *style) {
      return barRow(label, wrap("div", segment(use, style, label), "bar gauge"),
                    describeShare(std::min(use, 1.0)));
    };
    absl::StrAppend(&html, element("p", absl::StrCat(nameOf(rate), ": ", describeRate(rate, nest))),
                    wrap("div",
                         row(nest.gain ? "before" : "now", rate.used() / rate.limit(), "") +
                             (nest.gain ? row("after", useOf(rate, nest), "won") : ""),
                         "bars faint"));
  }
  return html;
}

} // namespace looptune
