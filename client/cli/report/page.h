// The parts of the HTML page. Each returns markup, and escapes all the text that it is given.
#pragma once

#include "client/cli/report/overview.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace looptune {

/// Up to the start of the body.
extern const char *const pageHead;

/// All text must pass through here before it goes into the page.
inline std::string escape(absl::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

/// Puts markup into an element.
inline std::string wrap(const char *tag, absl::string_view html, const char *style = nullptr) {
  return absl::StrCat("<", tag, style ? absl::StrCat(" class=\"", style, "\"") : "", ">", html, "</", tag,
                      ">");
}
inline std::string element(const char *tag, absl::string_view text, const char *style = nullptr) {
  return wrap(tag, escape(text), style);
}
/// Nothing if there is no markup.
inline std::string panel(const char *title, const std::string &html) {
  return html.empty() ? "" : wrap("div", element("h4", title) + html) + "\n";
}

/// Text in which backquotes mark code.
std::string prose(const std::string &text);

/// Two bars, for before and after, on one scale.
std::string drawTimeline(const Timeline &timeline);
/// The loops as boxes, one inside the other, each with the iterations that it runs in one step.
std::string drawNest(const Nest &nest);
std::string drawRates(const Nest &nest);
/// Reads the files. Nothing if they are not on this machine.
std::string quoteSource(const Nest &nest);
/// The experiment and the search, for a nest of a file.
std::string drawMeasurements(const Nest &nest);

} // namespace looptune
