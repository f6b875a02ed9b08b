#include "client/rewrite/editor/editor.h"

#include <set>

namespace looptune::edit {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view opening = "#if defined(__clang__) /* looptune */";
constexpr std::string_view closing = "#endif /* looptune */";
constexpr std::string_view ignoreWarning = "#pragma clang diagnostic ignored \"-Wpass-failed\"";
constexpr std::string_view blanks = " \t";

/// Names come from the user's source and paths, and must not end the comment or the line.
std::string asComment(std::string text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = std::string_view(text).substr(at, 2);
    if (pair == "*/" || pair == "/*" || pair == "??")
      text.insert(at + 1, " ");
    else if (static_cast<unsigned char>(text[at]) < ' ')
      text[at] = ' ';
  }
  return "/* " + text + " */";
}

class Source {
public:
  explicit Source(std::string_view text) : text_(text), first_(text.starts_with("\xEF\xBB\xBF") ? 3 : 0) {}

  [[nodiscard]] std::size_t lineStart(std::size_t offset) const {
    return offset <= first_ ? first_ : std::max(text_.find_last_of("\r\n", offset - 1) + 1, first_);
  }

  /// The offset just past the line's end, or past the last line that backslashes join to it.
  [[nodiscard]] std::size_t nextLine(std::size_t offset) const {
    const std::size_t end = text_.find_first_of("\r\n", offset);
    if (end == std::string_view::npos)
      return text_.size();
    const std::size_t next = end + (text_.substr(end).starts_with("\r\n") ? 2 : 1);
    return end > 0 && text_[end - 1] == '\\' ? nextLine(next) : next;
  }

  /// The start of the line before the one that starts at `start`.
  [[nodiscard]] std::size_t previousLine(std::size_t start) const {
    return start <= first_ ? first_ : lineStart(start - (text_.substr(0, start).ends_with("\r\n") ? 2 : 1));
  }

  [[nodiscard]] bool lineBegins(std::size_t start, std::string_view prefix) const {
    return text_.substr(std::min(text_.find_first_not_of(blanks, start), text_.size())).starts_with(prefix);
  }

  /// The line ending in use at `offset`.
  [[nodiscard]] std::string newline(std::size_t offset) const {
    std::size_t end = text_.find_first_of("\r\n", offset);
    if (end == std::string_view::npos)
      end = text_.find_first_of("\r\n");
    if (end == std::string_view::npos)
      return "\n";
    return text_.substr(end).starts_with("\r\n") ? "\r\n" : std::string(1, text_[end]);
  }

  [[nodiscard]] std::string join(const Lines &lines, std::size_t offset) const {
    std::string joined;
    for (const std::string &line : lines)
      joined += line + newline(offset);
    return joined;
  }

  /// The start of the logical line that holds `offset`.
  [[nodiscard]] std::size_t directiveStart(std::size_t offset) const {
    std::size_t start = lineStart(offset);
    while (start > first_ && nextLine(previousLine(start)) > start)
      start = previousLine(start);
    return start;
  }

  [[nodiscard]] bool startsLine(std::size_t offset) const {
    return text_.find_first_not_of(blanks, directiveStart(offset)) >= offset;
  }

  /// A linter's comment about the next line must stay beside that line.
  [[nodiscard]] std::size_t aboveNextLineComment(std::size_t offset) const {
    const std::size_t above = previousLine(lineStart(offset));
    return startsLine(offset) && lineBegins(above, "// NOLINTNEXTLINE") ? above : offset;
  }

  /// Puts whole lines before the token at `offset`, breaking its line if something stands before it.
  [[nodiscard]] ByteEdit before(std::size_t offset, const Lines &lines) const {
    const std::size_t start = lineStart(offset);
    if (startsLine(offset))
      return {start, 0, join(lines, offset)};
    const std::size_t cut = std::max(text_.find_last_not_of(blanks, offset - 1) + 1, start);
    const std::string indent(text_.substr(start, text_.find_first_not_of(blanks, start) - start));
    return {cut, 0,
            newline(offset) + (cut == start ? newline(offset) : "") + join(lines, offset) + indent + " "};
  }

  /// Puts whole lines after the token that ends at `offset`.
  [[nodiscard]] ByteEdit after(std::size_t offset, const Lines &lines) const {
    std::string text = newline(offset) + join(lines, offset);
    if (offset == text_.size() || text_[offset] == '\r' || text_[offset] == '\n')
      text.resize(text.size() - newline(offset).size());
    return {offset, 0, text};
  }

  /// The lines that looptune once put just before the token at `offset`.
  [[nodiscard]] std::optional<ByteEdit> ownBlockBefore(std::size_t offset) const {
    const std::size_t end = lineStart(offset);
    std::size_t start = previousLine(end);
    if (!startsLine(offset) || !lineBegins(start, closing))
      return std::nullopt;
    while (start > first_ && !lineBegins(start, "#if"))
      start = previousLine(start);
    if (!lineBegins(start, opening))
      return std::nullopt;
    return ByteEdit{start, end - start, std::string(text_.substr(start, end - start))};
  }

private:
  std::string_view text_;
  std::size_t first_;
};

/// Wraps the lines in looptune's own #if and #endif.
Lines forClangOnly(Lines lines) {
  lines.emplace(lines.begin(), opening);
  lines.emplace_back(closing);
  return lines;
}

/// Silences LLVM's false warning in the whole function, where it is placed if there is no debug information.
void silenceWarning(const Source &source, const FoundLoop &loop, std::vector<ByteEdit> &edits) {
  const auto own = source.ownBlockBefore(loop.functionStart);
  if (own && own->text.find(ignoreWarning) != std::string::npos)
    return;
  edits.push_back(
      source.before(loop.functionStart,
                    forClangOnly({asComment("LLVM warns that it did not unroll and jam even when it did."),
                                  "#pragma clang diagnostic push", std::string(ignoreWarning)})));
  edits.push_back(source.after(loop.functionEnd, forClangOnly({"#pragma clang diagnostic pop"})));
}

} // namespace

Outcome plan(const Wish &wish, const FoundLoop &loop, bool replaceOwn) {
  if (!loop.obstacle.empty())
    return {.refusal = loop.obstacle};
  const Source source(loop.text);
  Outcome outcome{.file = loop.file, .offset = loop.place};
  const std::size_t site = source.aboveNextLineComment(loop.start);
  const std::optional<ByteEdit> own = source.ownBlockBefore(site);
  // An earlier pragma of looptune's anywhere in the function stops the edit, or a second run could add to it.
  if (!replaceOwn && loop.text.find(opening, loop.functionStart) < loop.functionEnd)
    return outcome;

  // Clang refuses two counts on a loop, so the old pragmas are left to other compilers.
  std::set<std::size_t> oldLines;
  for (const std::size_t pragma : loop.pragmas)
    if (!own || pragma < own->offset)
      oldLines.insert(source.directiveStart(pragma));
  for (const std::size_t start : oldLines) {
    const std::size_t end = source.nextLine(start);
    const std::string_view line = std::string_view(loop.text).substr(start, end - start);
    if (const std::size_t comment = line.rfind("/*");
        !source.lineBegins(start, "#") ||
        (comment != std::string_view::npos && line.find("*/", comment) == std::string_view::npos))
      return {
          .refusal =
              "the loop has a pragma that does not stand on lines of its own, and would have to go first"};
    outcome.edits.push_back(
        {start, 0, source.join({"#if !defined(__clang__) /* looptune: replaced below */"}, start)});
    outcome.edits.push_back({end, 0, source.join({"#endif"}, start)});
  }

  Lines lines;
  for (const std::string &comment : wish.comments)
    lines.push_back(asComment(comment));
  lines.insert(lines.end(), wish.pragmas.begin(), wish.pragmas.end());
  lines = forClangOnly(std::move(lines));
  outcome.edits.push_back(own ? ByteEdit{own->offset, own->length, source.join(lines, loop.start)}
                              : source.before(site, lines));
  if (wish.silenceWarning)
    silenceWarning(source, loop, outcome.edits);
  return outcome;
}

} // namespace looptune::edit
