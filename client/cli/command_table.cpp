#include "client/cli/command_table.h"

#include "client/display/status.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

/// CLI11 appends a check's description to the option's type, after a colon. That carries the choices to the
/// help.
CLI::Validator oneOf(const Words &choices) {
  return CLI::IsMember(choices).description(absl::StrJoin(choices, ":"));
}

std::string pathOf(const CLI::App &parser) {
  return (parser.get_parent() ? pathOf(*parser.get_parent()) + " " : "") + parser.get_name();
}

OptionHelp describeOption(const CLI::Option &option, const CLI::App &command) {
  OptionHelp help{.isRepeatable = option.get_expected_max() > 1,
                  .isJoined = command.get_prefix_command(),
                  .heading = option.get_group(),
                  .text = option.get_description()};
  for (const std::string &name : option.get_snames())
    help.names.push_back("-" + name);
  for (const std::string &name : option.get_lnames())
    help.names.push_back("--" + name);
  if (option.get_expected_max() > 0) {
    const Words type = absl::StrSplit(option.get_type_name(), ':');
    help.value = type[0];
    help.choices.assign(type.begin() + 1, type.end());
  }
  if (!help.choices.empty())
    help.text += ". " + help.value + " is one of: " + absl::StrJoin(help.choices, ", ");
  if (help.isRepeatable)
    help.text += " (repeatable)";
  if (!option.get_envname().empty())
    help.text += " (or set " + option.get_envname() + ")";
  return help;
}

} // namespace

CLI::Option *Options::flag(const char *name, bool &isSet, const std::string &help) {
  return command_->add_flag(name, isSet, help);
}

CLI::Option *Options::value(const char *name, std::optional<std::string> &value, const char *word,
                            const std::string &help) {
  const auto set = [&value](const std::string &text) { value = text; };
  return command_->add_option_function<std::string>(name, set, help)->type_name(word);
}

CLI::Option *Options::repeatable(const char *name, Words &values, const char *word, const std::string &help) {
  return command_->add_option(name, values, help)->type_name(word)->allow_extra_args(false);
}

CLI::Option *Options::choice(const char *name, std::string &value, const char *word, const Words &choices,
                             const std::string &help) {
  return this->value(name, value, word, help)->check(oneOf(choices));
}

CLI::Option *Options::choices(const char *name, Words &values, const char *word, const Words &choices,
                              const std::string &help) {
  return repeatable(name, values, word, help)->delimiter(',')->check(oneOf(choices));
}

CLI::Option *Options::operand(const char *name, std::string &value) {
  return command_->add_option(name, value);
}

CLI::Option *Options::operands(const char *name, Words &values) {
  return command_->add_option(name, values);
}

CommandTable::CommandTable(const Command &top) : parser_(top.summary, top.name), commands_{{&parser_, top}} {
  parser_.set_help_flag("-h,--help", "Print the help of looptune, or of a command");
  parser_.formatter_fn([this](const CLI::App *parser, const std::string &, CLI::AppFormatMode) {
    return helpText(describe(*parser));
  });
  parser_.fallthrough()->require_subcommand(1);
}

Options CommandTable::add(const Options &parent, const Command &command) {
  CLI::App *parser = parent.parser().add_subcommand(command.name, command.summary);
  if (!command.action)
    parser->require_subcommand(1);
  commands_.emplace(parser, command);
  return Options(*parser);
}

CommandTable::Action CommandTable::parse(const Words &words) {
  try {
    parser_.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success &request) {
    std::ostringstream text;
    parser_.exit(request, text);
    return [text = text.str()](const Invocation &) {
      std::cout << text;
      return ExitStatus::Answered;
    };
  } catch (const CLI::ParseError &error) {
    refuseUnknownCommand();
    const CLI::App &named = lastNamed();
    if (!commands_.at(&named).action && parser_.remaining(true).empty() &&
        dynamic_cast<const CLI::RequiredError *>(&error))
      throw CommandError("name a command\n\n" + helpText(describe(named)), ExitStatus::Usage);
    throw CommandError(error.what() + ("; see `" + pathOf(named) + " --help`"), ExitStatus::Usage);
  }
  return commands_.at(&lastNamed()).action;
}

const CLI::App &CommandTable::lastNamed() const {
  const CLI::App *named = &parser_;
  while (!named->get_subcommands().empty())
    named = named->get_subcommands().front();
  return *named;
}

/// Throws if a word that is left over stands where a command should, and suggests the nearest.
void CommandTable::refuseUnknownCommand() const {
  const Words left = parser_.remaining(true);
  Words names;
  for (const CommandHelp &command : describe(lastNamed()).commands)
    names.push_back(command.name());
  if (names.empty() || left.empty() || left[0].starts_with('-'))
    return;
  const std::string nearest = nearestName(left[0], names);
  throw CommandError("there is no command '" + left[0] + "'; " +
                         (nearest.empty() ? "--help lists them" : "did you mean '" + nearest + "'?"),
                     ExitStatus::Usage);
}

CommandHelp CommandTable::describe(const CLI::App &parser) const {
  const Command &command = commands_.at(&parser);
  CommandHelp help{.path = pathOf(parser),
                   .task = command.task,
                   .summary = command.summary,
                   .usages = command.usages,
                   .details = command.details,
                   .examples = command.examples,
                   .takesFiles = parser.get_prefix_command(),
                   .passesOnTheRest = parser.get_prefix_command()};
  for (const CLI::Option *option : parser.get_options()) {
    help.takesFiles |= option->get_name() == "FILE";
    const bool isInherited = parser.get_parent() && option == parser.get_help_ptr();
    if (option->nonpositional() && !option->get_group().empty() && !isInherited)
      help.options.push_back(describeOption(*option, parser));
  }
  for (const CLI::App *each : parser.get_subcommands({}))
    if (CommandHelp below = describe(*each); !below.task.empty())
      help.commands.push_back(std::move(below));
  return help;
}

} // namespace looptune
