#include "client/cli/values.h"

#include "proto/arguments.h"
#include "support/command_error.h"
#include "support/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <set>

namespace looptune {
namespace {

[[noreturn]] void refuse(const std::string &option, const std::string &text, const std::string &problem) {
  throw CommandError(absl::StrCat(option, " ", text, ": ", problem), ExitStatus::Usage);
}

std::vector<v1::Argument> parseChoices(const std::string &option) {
  const std::size_t equals = option.find('=');
  if (equals == 0 || equals == std::string::npos)
    refuse("--arg", option, "expected NAME=VALUE");
  const std::string values = option.substr(equals + 1);
  v1::Argument argument;
  argument.set_name(absl::StrReplaceAll(option.substr(0, equals), {{"->", "."}}));
  if (values.starts_with('@')) {
    argument.set_contents(readFile(values.substr(1)));
    return {argument};
  }

  const auto number = [&](const std::string &text) {
    const auto parsed = parseNumber(text);
    if (!parsed)
      refuse(
          "--arg", option,
          absl::StrCat("'", text, "' is not a number; a value is N, LOW..HIGH, a list of these, or @FILE"));
    return *parsed;
  };
  std::vector<v1::Argument> choices;
  for (const std::string &value : Words(absl::StrSplit(values, ','))) {
    // A value such as 000 most likely follows a thousands separator.
    if (!choices.empty() && value.size() == 3 && value.starts_with('0') && std::isdigit(value[1]))
      refuse("--arg", option,
             "a comma separates the values of several workloads; write a number without one");
    const std::size_t dots = value.find("..");
    if (dots == std::string::npos) {
      number(value);
      argument.set_constant(value);
    } else {
      argument.mutable_range()->set_low(value.substr(0, dots));
      argument.mutable_range()->set_high(value.substr(dots + 2));
      if (number(argument.range().low()) > number(argument.range().high()))
        refuse("--arg", option, "the range ends before it starts");
    }
    choices.push_back(argument);
  }
  return choices;
}

} // namespace

std::vector<v1::Workload> parseWorkloads(const Words &options) {
  std::vector<v1::Workload> workloads(1);
  std::set<std::string> names;
  for (const std::string &option : options) {
    const std::vector<v1::Argument> choices = parseChoices(option);
    if (!names.insert(choices[0].name()).second)
      refuse("--arg", option, "this name has a value already; several go in one list, as in n=16,256");
    if (workloads.size() * choices.size() > mostWorkloads)
      refuse("--arg", option, absl::StrCat("the lists multiply to more than ", mostWorkloads, " workloads"));
    std::vector<v1::Workload> product;
    for (const v1::Workload &workload : workloads)
      for (const v1::Argument &choice : choices)
        *product.emplace_back(workload).add_arguments() = choice;
    workloads = std::move(product);
  }
  return workloads;
}

double parseSeconds(const std::string &option, const std::string &text) {
  absl::Duration duration;
  if (!absl::ParseDuration(parseNumber(text) ? text + "s" : text, &duration) ||
      duration <= absl::ZeroDuration() || duration == absl::InfiniteDuration())
    refuse(option, text, "expected a time above zero, such as 10s, 500ms or 2m");
  return absl::ToDoubleSeconds(duration);
}

double parseAge(const std::string &option, const std::string &text) {
  constexpr double secondsPerDay = 24 * 3600;
  const std::optional<long double> number =
      parseNumber(text.ends_with('d') ? text.substr(0, text.size() - 1) : text);
  if (number && *number >= 0 && (text.ends_with('d') || *number == 0))
    return static_cast<double>(*number) * secondsPerDay;
  return parseSeconds(option, text);
}

std::uint64_t parseBytes(const std::string &option, const std::string &text) {
  constexpr long double most = 1e15;
  const int shift = text.ends_with('M') ? 20 : (text.ends_with('k') || text.ends_with('K') ? 10 : 0);
  const auto number = parseNumber(text.substr(0, text.size() - (shift > 0 ? 1 : 0)));
  if (!number || *number < 0 || *number > most / (1 << shift))
    refuse(option, text, "expected a number of bytes such as 512 or 2k");
  return static_cast<std::uint64_t>(*number * (1 << shift));
}

double parseFraction(const std::string &option, const std::string &text) {
  const bool percent = text.ends_with('%');
  const auto number = parseNumber(percent ? text.substr(0, text.size() - 1) : text);
  if (!number || *number < 0 || (!percent && *number >= 1))
    refuse(option, text, "expected a percentage such as 3%, or a fraction below 1 such as 0.03");
  return static_cast<double>(percent ? *number / 100 : *number);
}

} // namespace looptune
