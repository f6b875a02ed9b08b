#include "packaging/generate/generators.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <utility>

namespace looptune {
namespace {

/// One line of text, which roff neither takes for a request nor gives typographic dashes and quotes.
std::string line(const std::string &text, const char *font = "R") {
  const std::string escaped =
      absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
  return absl::StrCat("\\f", font, escaped, "\\fR\n");
}

std::string optionsAndExamples(const CommandHelp &command) {
  std::string page;
  for (const Example &example : command.examples)
    absl::StrAppend(&page, ".PP\n", line(example.purpose + ":"), ".IP \"\" 4\n.EX\n", line(example.command),
                    ".EE\n");
  for (std::string heading; const OptionHelp &option : command.options) {
    if (std::exchange(heading, option.heading) != option.heading)
      absl::StrAppend(&page, ".PP\n", line(heading, "I"));
    absl::StrAppend(&page, ".TP\n", line(option.synopsis(), "B"), line(option.text + "."));
  }
  return page;
}

std::string subsection(const CommandHelp &command) {
  std::string page = ".SS " + command.path + "\n" + line(command.summary + ".") + ".PP\n";
  for (const std::string &usage : command.usages)
    absl::StrAppend(&page, line(command.path + " " + usage, "B"), ".br\n");
  for (const std::string &paragraph : command.details)
    absl::StrAppend(&page, ".PP\n", line(paragraph));
  return page + optionsAndExamples(command);
}

} // namespace

std::string manSections(const CommandHelp &top) {
  std::string page = optionsAndExamples(top);
  for (std::string task; const CommandHelp &command : top.commands) {
    if (std::exchange(task, command.task) != command.task)
      page += ".SH " + absl::AsciiStrToUpper(task) + "\n";
    for (const CommandHelp *each : command.tree())
      if (each->commands.empty())
        page += subsection(*each);
  }
  return page;
}

} // namespace looptune
