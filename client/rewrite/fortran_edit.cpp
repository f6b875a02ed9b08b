#include "client/rewrite/patch.h"

#include <regex>

namespace looptune {
namespace {

/// These start in the first column, where fixed and free form both take a comment or a directive.
constexpr std::string_view ownComment = "! looptune: ";
constexpr std::string_view replacedComment = "! looptune replaced: ";

bool matches(const std::string &line, const char *pattern) {
  return std::regex_search(line.substr(0, 200), std::regex(pattern, std::regex::icase));
}

bool isLoopDirective(const std::string &line) {
  return matches(line, R"(^(\s*!|[c*])dir\$\s*(no)?(unroll|vector|ivdep))");
}

bool isComment(const std::string &line) {
  return matches(line, R"(^\s*(!|$))");
}

} // namespace

edit::Outcome planDirectives(const std::string &text, const edit::Wish &wish, bool replaceOwn) {
  std::vector<std::size_t> starts{0};
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;)
    starts.push_back(++at);
  starts.push_back(text.size());
  const auto lineAt = [&](std::size_t number) {
    return text.substr(starts[number - 1], starts[number] - starts[number - 1]);
  };
  if (wish.line == 0 || wish.line >= starts.size() ||
      !matches(lineAt(wish.line), R"(^\s*(\d+\s+)?(\w+\s*:\s*)?do\b(?!\s*[=(%]))"))
    return {.refusal = "the loop is no `do` statement at the start of a line, so no directive can go on it; "
                       "looptune.lock can hint it"};

  edit::Outcome outcome{.file = wish.file, .offset = starts[wish.line - 1]};
  const std::string newline = lineAt(wish.line).ends_with("\r\n") ? "\r\n" : "\n";
  // Scan the comments and directives between the loop and the statement before it. looptune's own come last.
  std::size_t first = wish.line;
  std::size_t own = wish.line;
  for (; first > 1 && (isComment(lineAt(first - 1)) || isLoopDirective(lineAt(first - 1))); --first) {
    if (matches(lineAt(first - 1), R"(^\s*!\$(omp|acc)\s+(?!end))"))
      return {.refusal = "the loop belongs to an OpenMP or OpenACC directive"};
    if (lineAt(first - 1).starts_with(ownComment))
      own = first - 1;
  }
  if (own < wish.line && !replaceOwn)
    return outcome;
  for (std::size_t number = first; number < wish.line; ++number) {
    const std::string line = lineAt(number);
    if (number >= own && (isLoopDirective(line) || line.starts_with(ownComment)))
      outcome.edits.push_back({starts[number - 1], line.size(), ""});
    else if (isLoopDirective(line))
      outcome.edits.push_back({starts[number - 1], 0, std::string(replacedComment)});
  }
  std::string added;
  for (const std::string &comment : wish.comments)
    added.append(ownComment).append(comment).append(newline);
  for (const std::string &directive : wish.pragmas)
    added += directive + newline;
  outcome.edits.push_back({outcome.offset, 0, added});
  return outcome;
}

} // namespace looptune
