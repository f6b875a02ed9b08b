#include "packaging/generate/generators.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

namespace looptune {
namespace {

std::string quoted(const std::string &text) {
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

/// The options of `looptune` itself may also follow a command.
std::vector<OptionHelp> optionsOf(const CommandHelp &command, const CommandHelp &top) {
  std::vector<OptionHelp> options = command.options;
  if (&command != &top)
    for (const OptionHelp &option : top.options)
      if (!command.passesOnTheRest || option.names.back() == "--help")
        options.push_back(option);
  return options;
}

std::string bashValues(const OptionHelp &option) {
  if (!option.choices.empty())
    return absl::StrJoin(option.choices, " ");
  return option.value == "FILE" || option.value == "DIR" ? option.value : "";
}

std::string zshAction(const OptionHelp &option) {
  const std::string choices = absl::StrJoin(option.choices, " ");
  if (!choices.empty())
    return option.isRepeatable ? "_sequence compadd - " + choices : "(" + choices + ")";
  if (option.value == "FILE")
    return "_files";
  return option.value == "DIR" ? "_files -/" : " ";
}

/// One argument of zsh's _arguments.
std::string zshSpecification(const OptionHelp &option, const std::string &name) {
  const auto escaped = [](const std::string &text) {
    return absl::StrReplaceAll(text, {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}, {"\\", "\\\\"}});
  };
  const std::string text = "[" + escaped(option.text) + "]";
  const std::string start = (option.isRepeatable ? "*" : "") + name;
  if (option.value.empty())
    return start + text;
  const char *joint = name.starts_with("--") ? "=" : "+";
  return absl::StrCat(start, option.isJoined ? "=-" : joint, text, ":", escaped(option.value), ":",
                      zshAction(option));
}

} // namespace

std::string bashCompletion(const CommandHelp &top) {
  std::string cases;
  for (const CommandHelp *command : top.tree()) {
    Words commands;
    for (const CommandHelp &each : command->commands)
      commands.push_back(each.name());
    Words options;
    Words values;
    for (const OptionHelp &option : optionsOf(*command, top))
      for (const std::string &name : option.names) {
        options.push_back(name + (option.isJoined ? "=" : ""));
        if (!option.value.empty())
          values.push_back("[" + name + "]=" + quoted(bashValues(option)));
      }
    absl::StrAppend(&cases, "  ", quoted(command->path), ")\n");
    absl::StrAppend(&cases, "    commands=", quoted(absl::StrJoin(commands, " ")), "\n");
    absl::StrAppend(&cases, "    options=", quoted(absl::StrJoin(options, " ")), "\n");
    absl::StrAppend(&cases, "    values=(", absl::StrJoin(values, " "), ")\n");
    absl::StrAppend(&cases, "    takes_files=", command->takesFiles ? "true" : "false", "\n    ;;\n");
  }
  return cases;
}

std::string zshCompletion(const CommandHelp &top) {
  std::string cases;
  for (const CommandHelp *command : top.tree()) {
    absl::StrAppend(&cases, "  ", quoted(command->path), ")\n");
    for (const CommandHelp &each : command->commands)
      absl::StrAppend(&cases, "    commands+=(", quoted(each.name() + ":" + each.summary), ")\n");
    for (const OptionHelp &option : optionsOf(*command, top))
      for (const std::string &name : option.names)
        absl::StrAppend(&cases, "    specifications+=(", quoted(zshSpecification(option, name)), ")\n");
    if (command->takesFiles)
      cases += "    specifications+=('*:file:_files')\n";
    cases += "    ;;\n";
  }
  return cases;
}

} // namespace looptune
