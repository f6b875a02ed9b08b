#include "client/cli/help.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

constexpr std::size_t pageWidth = 80;
constexpr std::size_t optionColumn = 24;
constexpr std::size_t commandColumn = 12;

/// `label`, and then `text` in lines that start at `column`.
std::string wrapped(std::string label, std::size_t column, const std::string &text) {
  std::string page;
  std::string line = std::move(label);
  const auto endLine = [&] { page += std::exchange(line, "") + "\n"; };
  if (!line.empty() && line.size() + 2 > column)
    endLine();
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (line.size() > column && line.size() + 1 + word.size() > pageWidth)
      endLine();
    line.resize(line.size() > column ? line.size() + 1 : column, ' ');
    absl::StrAppend(&line, word);
  }
  endLine();
  return page;
}

} // namespace

std::string OptionHelp::synopsis() const {
  return absl::StrJoin(names, ", ") + (value.empty() ? "" : (isJoined ? "=" : " ") + value);
}

std::vector<const CommandHelp *> CommandHelp::tree() const {
  std::vector<const CommandHelp *> all{this};
  for (const CommandHelp &command : commands)
    std::ranges::copy(command.tree(), std::back_inserter(all));
  return all;
}

std::string helpText(const CommandHelp &command) {
  std::string page = wrapped("", 0, command.summary + ".") + "\n";
  for (const char *lead = "usage: "; const std::string &usage : command.usages)
    absl::StrAppend(&page, std::exchange(lead, "       "), command.path, usage.empty() ? "" : " ", usage,
                    "\n");
  for (const std::string &paragraph : command.details)
    page += "\n" + wrapped("", 0, paragraph);

  std::string heading;
  const auto under = [&](const std::string &next) {
    if (std::exchange(heading, next) != next)
      page += "\n" + next + ":\n";
  };
  for (const Example &example : command.examples) {
    under(command.examples.size() > 1 ? "Examples" : "Example");
    page += "  # " + example.purpose + "\n  " + example.command + "\n";
  }
  for (const CommandHelp &each : command.commands) {
    under(each.task);
    page += wrapped("  " + each.name(), commandColumn, each.summary);
  }
  for (const OptionHelp &option : command.options) {
    under(option.heading);
    page += wrapped("  " + option.synopsis(), optionColumn, option.text);
  }
  return page;
}

} // namespace looptune
