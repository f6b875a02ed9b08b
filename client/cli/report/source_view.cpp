// Quotes a nest's source on the page, with its loops, its hints and the lines at fault marked.
#include "client/cli/report/page.h"
#include "support/command_error.h"
#include "support/files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

/// Empty if the file cannot be read. IR may name one that is not on this machine.
Words linesOf(const std::string &file) try {
  return isRegularFile(file) ? absl::StrSplit(absl::StripTrailingAsciiWhitespace(readFile(file)), '\n')
                             : Words();
} catch (const CommandError &) {
  return {};
}

std::size_t indentOf(const std::string &line) {
  return line.find_first_not_of(" \t\r");
}

/// Debug information does not say where a loop ends, but its indentation does.
std::size_t lastLineOf(std::size_t first, const Words &lines) {
  constexpr std::size_t mostLines = 60;
  std::size_t last = first;
  for (; last < lines.size() && last < first + mostLines; ++last)
    if (const std::size_t indent = indentOf(lines[last]);
        indent <= indentOf(lines[first - 1]) && lines[last][indent] != '{' && lines[last][indent] != '#')
      return last + 1;
  return last;
}

std::string quoteFile(const std::string &file, const Nest &nest) {
  const Words lines = linesOf(file);
  std::set<std::size_t> shown;
  std::map<std::size_t, const char *> styles;
  std::multimap<std::size_t, std::string> hints;
  const auto isHere = [&](const v1::Place &place) {
    return place.file() == file && place.line() > 0 && place.line() <= lines.size();
  };
  const auto show = [&](std::size_t first, std::size_t last) {
    for (std::size_t number = std::max<std::size_t>(first, 2) - 1; number <= last; ++number)
      shown.insert(number);
  };
  for (const NestLoop &loop : nest.loops)
    if (isHere(loop.place)) {
      show(loop.place.line(), lastLineOf(loop.place.line(), lines));
      styles[loop.place.line()] = "loop";
      for (const absl::string_view hint : absl::StrSplit(loop.spelling, '\n', absl::SkipEmpty()))
        hints.emplace(loop.place.line(), hint);
    }
  for (const v1::Reason &reason : nest.reasons)
    if (isHere(reason.place())) {
      show(reason.place().line(), reason.place().line());
      styles.emplace(reason.place().line(), "culprit");
    }
  std::size_t margin = std::string::npos;
  for (const std::size_t number : shown)
    margin = std::min(margin, indentOf(lines[number - 1]));
  std::string html;
  for (const std::size_t number : shown) {
    const std::string line = lines[number - 1].substr(std::min(margin, lines[number - 1].size()));
    if (!html.empty() && !shown.contains(number - 1))
      html += wrap("span", element("i", "  ..."));
    for (auto [hint, end] = hints.equal_range(number); hint != end; ++hint)
      html += wrap("span", element("i", "    + ") + escape(line.substr(0, indentOf(line)) + hint->second),
                   "hint");
    html +=
        wrap("span", element("i", absl::StrFormat("%5d ", number)) + escape(absl::StripSuffix(line, "\r")),
             styles.contains(number) ? styles[number] : nullptr);
  }
  return html.empty() ? "" : wrap("pre", html);
}

} // namespace

std::string quoteSource(const Nest &nest) {
  std::string html;
  std::set<std::string> quoted;
  for (const NestLoop &loop : nest.loops)
    if (const std::string &file = loop.place.file(); quoted.insert(file).second)
      absl::StrAppend(&html, quoted.size() > 1 ? element("p", shortPath(file), "faint") : "",
                      quoteFile(file, nest));
  return html;
}

} // namespace looptune
