// The means to declare a command once, for the parser and for the help alike. The help lists commands and
// options in the order of their declarations.
#pragma once

#include "client/cli/commands.h"
#include "client/cli/help.h"

#include <CLI/CLI.hpp>

namespace looptune {

/// One command's options. Each goes under the heading that was named last.
class Options {
public:
  explicit Options(CLI::App &command) : command_(&command) {}

  void heading(const char *text) { command_->option_defaults()->group(text); }

  CLI::Option *flag(const char *name, bool &isSet, const std::string &help);
  /// `word` stands for the value in the help.
  template <typename Value>
  CLI::Option *value(const char *name, Value &value, const char *word, const std::string &help) {
    return command_->add_option(name, value, help)->type_name(word);
  }
  CLI::Option *value(const char *name, std::optional<std::string> &value, const char *word,
                     const std::string &help);
  CLI::Option *repeatable(const char *name, Words &values, const char *word, const std::string &help);
  template <std::integral Number>
  CLI::Option *number(const char *name, Number &value, Number least, Number most, const std::string &help) {
    return command_->add_option(name, value, help)
        ->type_name("N")
        ->check(CLI::Range(least, most).description(""));
  }
  /// The shells complete the choices.
  CLI::Option *choice(const char *name, std::string &value, const char *word, const Words &choices,
                      const std::string &help);
  /// Several may be given, with commas between them.
  CLI::Option *choices(const char *name, Words &values, const char *word, const Words &choices,
                       const std::string &help);
  /// An operand that is named FILE is completed as a path.
  CLI::Option *operand(const char *name, std::string &value);
  CLI::Option *operands(const char *name, Words &values);
  /// All the words from the first operand on are another program's, and are left in `parser().remaining()`.
  void passOnTheRest() { command_->prefix_command()->fallthrough(false); }

  [[nodiscard]] CLI::App &parser() const { return *command_; }

private:
  CLI::App *command_;
};

class CommandTable {
public:
  using Action = std::function<ExitStatus(const Invocation &)>;

  struct Command {
    const char *name;
    /// The heading under which the help lists it. A command with none is for other programs, and is hidden.
    const char *task = "";
    const char *summary;
    /// What follows the command's name, for each of its forms.
    Words usages{"[OPTIONS]"};
    Words details;
    std::vector<Example> examples;
    /// Empty if it only holds other commands.
    Action action;
  };

  explicit CommandTable(const Command &top);
  CommandTable(const CommandTable &) = delete;
  CommandTable &operator=(const CommandTable &) = delete;

  [[nodiscard]] Options top() { return Options(parser_); }
  Options add(const Command &command) { return add(top(), command); }
  Options add(const Options &parent, const Command &command);

  /// Sets the values of the options, and returns the action of the command that is named, or one that prints
  /// the help or the version. Throws a CommandError if the words are malformed.
  Action parse(const Words &words);
  [[nodiscard]] CommandHelp describe() const { return describe(parser_); }

private:
  [[nodiscard]] CommandHelp describe(const CLI::App &parser) const;
  [[nodiscard]] const CLI::App &lastNamed() const;
  void refuseUnknownCommand() const;

  CLI::App parser_;
  std::map<const CLI::App *, Command> commands_;
};

} // namespace looptune
