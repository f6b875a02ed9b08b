// What each command takes, as plain data. The help, the man page and the shells' completions are made from
// it.
#pragma once

#include "support/strings.h"

namespace looptune {

struct OptionHelp {
  /// As in `-o` and `--output`.
  Words names;
  /// The word that stands for its value; empty for a switch. FILE and DIR are completed as paths.
  std::string value;
  /// The words that the value may be, if it is one of a few.
  Words choices;
  bool isRepeatable = false;
  /// Its value must follow an equals sign.
  bool isJoined = false;
  std::string heading;
  std::string text;

  /// As in `-o, --output FILE`.
  [[nodiscard]] std::string synopsis() const;
};

struct Example {
  std::string purpose;
  std::string command;
};

struct CommandHelp {
  /// The words that lead to it, as in `looptune db list`.
  std::string path;
  /// The heading under which its parent lists it.
  std::string task;
  std::string summary;
  /// What follows `path`, for each form of the command.
  Words usages;
  /// Paragraphs.
  Words details;
  std::vector<Example> examples;
  bool takesFiles = false;
  /// All the words from its first operand on are another program's.
  bool passesOnTheRest = false;
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;

  [[nodiscard]] std::string name() const { return path.substr(path.rfind(' ') + 1); }
  /// This command and all below it, each before its own.
  [[nodiscard]] std::vector<const CommandHelp *> tree() const;
};

/// What --help prints.
std::string helpText(const CommandHelp &command);

} // namespace looptune
