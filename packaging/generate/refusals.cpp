// A Cause is defined beside the code that needs it, and no list has them all. So they are read from the
// source.
#include "packaging/generate/generators.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <regex>
#include <set>

namespace looptune {
namespace {

constexpr const char *tableHead = "\n\n| code | reason | what you can change |\n|---|---|---|\n";

/// `fields` has the string literals of a Cause.
std::string row(const std::string &fields) {
  static const std::regex joint(R"("\s+")");
  static const std::regex literal(R"re("((?:[^"\\]|\\.)*)")re");
  const std::string joined = std::regex_replace(fields, joint, "");
  Words cells;
  for (auto each = std::sregex_iterator(joined.begin(), joined.end(), literal);
       each != std::sregex_iterator(); ++each)
    cells.push_back(absl::StrReplaceAll(each->str(1), {{"$0", "…"}, {"|", "\\|"}, {"\\\"", "\""}}));
  return absl::StrCat("| `", cells.at(0), "` | ", cells.at(1), " | ", cells.size() > 2 ? cells[2] : "",
                      " |\n");
}

/// With `hasSections`, a comment right above a Cause starts a table under that heading.
std::string rowsIn(const fs::path &file, bool hasSections) {
  static const std::regex definition(R"((?:\n// (.*)\.)?\n(?:inline )?constexpr Cause \w+\{([^]*?)\};)");
  const std::string source = readFile(file);
  std::string rows;
  for (auto each = std::sregex_iterator(source.begin(), source.end(), definition);
       each != std::sregex_iterator(); ++each) {
    if (hasSections && (*each)[1].matched)
      absl::StrAppend(&rows, "\n## ", each->str(1), tableHead);
    rows += row(each->str(2));
  }
  return rows;
}

} // namespace

std::string refusalTables(const fs::path &folder) {
  const fs::path table = folder / "model" / "refusal.h";
  std::string page = rowsIn(table, true) + "\n## Other causes, most of which concern one nest hint" + tableHead;
  for (const fs::path &file : std::set<fs::path>(fs::recursive_directory_iterator(folder), {}))
    if (file != table && isAny(file.extension(), {".h", ".cpp"}))
      page += rowsIn(file, false);
  return page;
}

} // namespace looptune
