#include "packaging/generate/generators.h"
#include "passes/hint/kinds.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <set>

namespace looptune {
namespace {

/// The words that are not empty, each as code between `before` and `after`.
std::string spellings(const std::string &before, std::span<const std::string_view> words, const char *after) {
  Words all;
  for (const std::string_view word : words)
    if (!word.empty())
      all.push_back("`" + before + std::string(word) + after + "`");
  return absl::StrJoin(all, ", ");
}

std::string clausesOf(const HintKind &kind) {
  const std::array<std::string_view, 1> operand{kind.isCount() ? "N" : kind.isName() ? "NAME" : "ROLE=VALUE"};
  const std::string opening = std::string(kind.clause) + "(";
  return kind.words[0].empty() ? spellings(opening, operand, ")") : spellings(opening, kind.words, ")");
}

std::string factsOf(const HintKind &kind) {
  Words facts;
  if (kind.isCount())
    facts.push_back(absl::StrCat("N is ", kind.powersOfTwo ? "a power of two " : "", "from ", kind.least,
                                 " to ", kind.most));
  if (const std::string directives = spellings("!dir$ ", kind.directives, ""); !directives.empty())
    facts.push_back("in Fortran: " + directives);
  if (kind.safety != Safety::Exact)
    facts.emplace_back(kind.safety == Safety::Ivdep
                           ? "needs `--allow ivdep`"
                           : "needs `--allow reassoc` if it reorders floating point");
  if (kind.lockVersion > 0)
    facts.push_back(absl::StrCat("needs lock version ", kind.lockVersion));
  facts.push_back("metadata: `" + std::string(kind.key) + (kind.key.ends_with('.') ? "*`" : "`"));
  return "*" + absl::StrJoin(facts, "; ") + "*";
}

} // namespace

std::string hintReference(const std::string &page) {
  Words lines = absl::StrSplit(page, '\n');
  std::set<std::string_view> described;
  for (std::string &line : lines) {
    if (!line.starts_with('@'))
      continue;
    const auto kind = std::ranges::find(hintKinds(), line.substr(1, line.size() - 2), &HintKind::key);
    if (kind == hintKinds().end() || !described.insert(kind->key).second)
      throw std::runtime_error("templates/hints.md: " + line + " is no kind of hint, or stands twice");
    line = "### " + clausesOf(*kind) + "\n\n" + factsOf(*kind) + "\n";
  }
  for (const HintKind &kind : hintKinds())
    if (!described.contains(kind.key))
      throw std::runtime_error("templates/hints.md needs a paragraph under @" + std::string(kind.key) + "@");
  return absl::StrJoin(lines, "\n");
}

} // namespace looptune
