#include "support/strings.h"

#include <algorithm>
#include <utility>

namespace looptune {

bool isAny(const std::string &word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Words splitCommand(std::string_view command) {
  Words words;
  bool inWord = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    char letter = command[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true))
      words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
      continue;
    }
    if (letter == '\\' && quote != '\'' && at + 1 < command.size() &&
        (quote == 0 || std::string_view("\"\\$`").find(command[at + 1]) != std::string_view::npos))
      letter = command[++at];
    words.back() += letter;
  }
  return words;
}

} // namespace looptune
