// A Cause is defined beside the code that needs it, and no list has them all. So they are read from the
// source.
#include "packaging/generate/generators.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <regex>
#include <set>

namespace looptune {
namespace {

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

std::string rowsIn(const std::string &source) {
  static const std::regex definition(R"(constexpr Cause \w+\{([^]*?)\};)");
  std::string rows;
  for (auto each = std::sregex_iterator(source.begin(), source.end(), definition);
       each != std::sregex_iterator(); ++each)
    rows += row(each->str(1));
  return rows;
}

std::string section(const std::string &heading, const std::string &rows) {
  if (rows.empty())
    throw std::runtime_error("no Cause was found for the section '" + heading + "'");
  return "\n## " + heading + "\n\n| code | reason | what you can change |\n|---|---|---|\n" + rows;
}

} // namespace

std::string refusalTables(const fs::path &folder) {
  const fs::path obstacles = folder / "summary" / "reasons.cpp";
  const fs::path refusals = folder / "model" / "refusal.h";
  std::string page = section("What holds a loop back", rowsIn(readFile(obstacles)));
  std::string others;
  // In the main table, a comment is the heading of the Causes in its paragraph.
  for (const std::string &paragraph : Words(absl::StrSplit(readFile(refusals), "\n\n"))) {
    const std::string rows = rowsIn(paragraph);
    if (!rows.empty() && paragraph.starts_with("// "))
      page += section(paragraph.substr(3, paragraph.find(".\n") - 3), rows);
    else
      others += rows;
  }
  for (const fs::path &file : std::set<fs::path>(fs::recursive_directory_iterator(folder), {}))
    if (file != obstacles && file != refusals && isAny(file.extension(), {".h", ".cpp"}))
      others += rowsIn(readFile(file));
  return page + section("Other causes, most of which concern one nest hint", others);
}

} // namespace looptune
