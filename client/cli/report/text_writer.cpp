#include "client/cli/report/text_writer.h"

#include "client/display/phrases.h"

#include <absl/strings/str_cat.h>

#include <cstdlib>

namespace looptune {

TextWriter::TextWriter(unsigned columns)
    : columns_(columns), colours_(columns > 0 && !std::getenv("NO_COLOR")) {}

std::string TextWriter::painted(const std::string &words, const std::string &colour) const {
  return colours_ && !colour.empty() ? absl::StrCat("\033[", colour, "m", printable(words), "\033[0m")
                                     : printable(words);
}

void TextWriter::whole(int indent, const std::string &words, const char *colour) {
  absl::StrAppend(&text, std::string(indent, ' '), painted(words, colour), "\n");
}

void TextWriter::line(int indent, const std::string &words, const char *colour) {
  constexpr int narrowest = 40;
  std::string rest = words;
  int margin = indent;
  while (columns_ > 0) {
    const std::size_t room = std::max(static_cast<int>(columns_) - margin, narrowest);
    const std::size_t end = rest.size() > room ? rest.rfind(' ', room) : std::string::npos;
    if (end == std::string::npos || end < room / 2)
      break;
    whole(margin, rest.substr(0, end), colour);
    rest.erase(0, end + 1);
    margin = indent + 2;
  }
  whole(margin, rest, colour);
}

void TextWriter::gap() {
  if (!text.ends_with("\n\n"))
    text += '\n';
}

} // namespace looptune
