#include "support/quoting.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

namespace looptune {

std::string quoteCommand(const Words &words) {
  return absl::StrJoin(words, " ", [](std::string *out, const std::string &word) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\$`&|;<>()*?#~") == std::string::npos;
    absl::StrAppend(out, plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'");
  });
}

} // namespace looptune
