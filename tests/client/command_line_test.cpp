#include "client/cli/command_line.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <set>

namespace looptune {
namespace {

using testing::AllOf;
using testing::Field;
using testing::HasSubstr;
using testing::Throws;

TEST(Help, EachCommandHasAnExampleOfItselfThatParses) {
  const CommandHelp top = describeCommands();
  for (const CommandHelp *command : top.tree()) {
    ASSERT_FALSE(command->examples.empty()) << command->path;
    EXPECT_THAT(command->examples[0].command, testing::StartsWith(command->path));
    for (const Example &example : command->examples)
      for (const absl::string_view line : absl::StrSplit(example.command, " && "))
        if (const Words words = splitCommand(std::string(line)); words[0] == "looptune")
          EXPECT_NO_THROW(parseCommandLine({words.begin() + 1, words.end()})) << line;
  }
}

TEST(Help, FitsATerminalAndHasNoHeapOfOptions) {
  const CommandHelp top = describeCommands();
  for (const CommandHelp *command : top.tree()) {
    std::set<std::string> headings;
    for (const std::string &line : Words(absl::StrSplit(helpText(*command), '\n'))) {
      EXPECT_LE(line.size(), 80U) << line;
      if (line.ends_with(':') && !line.starts_with(' '))
        EXPECT_TRUE(headings.insert(line).second) << line << " stands twice";
    }
    for (const OptionHelp &option : command->options) {
      EXPECT_FALSE(option.text.empty()) << option.synopsis();
      EXPECT_LE(std::ranges::count(command->options, option.heading, &OptionHelp::heading), 10)
          << command->path << ": " << option.heading;
    }
  }
}

TEST(Help, WrapsEachTextBesideItsLabelUnderOneHeading) {
  const CommandHelp command{
      .path = "looptune db list",
      .summary = "List",
      .usages = {"[OPTIONS]", ""},
      .examples = {{"All", "looptune db list"}},
      .options = {
          {.names = {"-o", "--out"}, .value = "FILE", .heading = "A", .text = std::string(54, 'x') + " y z"},
          {.names = {"--a-name-that-is-too-long"}, .heading = "A", .text = "Below"}}};
  EXPECT_EQ(helpText(command), R"(List.

usage: looptune db list [OPTIONS]
       looptune db list

Example:
  # All
  looptune db list

A:
  -o, --out FILE        xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx y
                        z
  --a-name-that-is-too-long
                        Below
)");
}

TEST(CommandLine, SaysWhatIsMalformedAndWhereTheHelpIs) {
  const auto refuses = [](const char *line, const char *message) {
    EXPECT_THAT([&] { parseCommandLine(splitCommand(line)); },
                Throws<CommandError>(AllOf(Field(&CommandError::status, ExitStatus::Usage),
                                           testing::Property(&CommandError::what, HasSubstr(message)))))
        << line;
  };
  refuses("", "Find faster code:");
  refuses("db", "usage: looptune db COMMAND");
  refuses("tuen a.c", "did you mean 'tune'?");
  refuses("db lst", "did you mean 'list'?");
  refuses("db list --fast", "--fast; see `looptune db list --help`");
  refuses("tune a.c --emit c", "{pragma,fortran,llvm,julia}");
  refuses("tune a.c --diff --json", "excludes");
  refuses("explain", "FILE is required");
}

} // namespace
} // namespace looptune
