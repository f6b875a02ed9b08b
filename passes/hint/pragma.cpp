#include "passes/hint/scanner.h"
#include "passes/hint/spelling.h"

#include <bit>

namespace looptune {
namespace {

using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

unsigned parseCount(Scanner &in, unsigned limit) {
  const std::int64_t count = in.integer();
  if (count < 1 || count > limit)
    in.fail("the count must be between 1 and " + std::to_string(limit));
  return static_cast<unsigned>(count);
}

/// LLVM drops any other width or interleave count without a word.
unsigned parsePowerOfTwo(Scanner &in, unsigned limit) {
  const unsigned count = parseCount(in, limit);
  if (!std::has_single_bit(count))
    in.fail("the count must be a power of two");
  return count;
}

Switch parseSwitch(Scanner &in) {
  const std::string_view word = in.word();
  if (word != "enable" && word != "disable")
    in.fail("expected 'enable' or 'disable'");
  return word == "enable" ? Switch::On : Switch::Off;
}

void parseClause(Scanner &in, Settings &s) {
  constexpr unsigned maxUnroll = 1 << 16;
  const std::string_view name = in.word();
  in.expect("(");
  if (name == "vectorize_width") {
    s.width = parsePowerOfTwo(in, 64);
  } else if (name == "interleave_count") {
    s.interleave = parsePowerOfTwo(in, 16);
  } else if (name == "unroll_count") {
    s.unrollCount = parseCount(in, maxUnroll);
  } else if (name == "unroll_and_jam") {
    s.jam = parseCount(in, maxUnroll);
  } else if (name == "vectorize_predicate") {
    s.predicate = parseSwitch(in);
  } else if (name == "distribute") {
    s.distribute = parseSwitch(in);
  } else if ((name == "vectorize" || name == "interleave") && in.accept("assume_safety")) {
    s.ivdep = true;
  } else if (name == "vectorize") {
    s.vectorize = parseSwitch(in);
  } else if (name == "interleave") {
    if (parseSwitch(in) == Switch::On)
      s.vectorize = Switch::On;
    else
      s.interleave = 1;
  } else if (name == "unroll" && in.accept("full")) {
    s.unroll = Unroll::Full;
  } else if (name == "unroll") {
    s.unroll = parseSwitch(in) == Switch::On ? Unroll::On : Unroll::Off;
  } else {
    in.fail("unknown clause '" + std::string(name) + "'");
  }
  in.expect(")");
}

/// Clang refuses these pairs.
bool contradicts(const Settings &s) {
  return (s.vectorize == Switch::Off && (s.width > 0 || s.ivdep)) ||
         (s.unroll != Unroll::Unset && s.unrollCount > 0);
}

} // namespace

std::string toClauses(const Settings &settings) {
  std::string out;
  const auto clause = [&](std::string_view name, std::string_view value) {
    out.append(out.empty() ? "" : " ").append(name).append("(").append(value).append(")");
  };
  const auto count = [&](std::string_view name, unsigned value) {
    if (value > 0)
      clause(name, std::to_string(value));
  };
  const auto toggle = [&](std::string_view name, Switch value) {
    if (value != Switch::Unset)
      clause(name, value == Switch::On ? "enable" : "disable");
  };
  toggle("distribute", settings.distribute);
  if (settings.ivdep)
    clause("vectorize", "assume_safety");
  else
    toggle("vectorize", settings.vectorize);
  count("vectorize_width", settings.width);
  count("interleave_count", settings.interleave);
  toggle("vectorize_predicate", settings.predicate);
  if (settings.unroll == Unroll::Full)
    clause("unroll", "full");
  else if (settings.unroll != Unroll::Unset)
    clause("unroll", settings.unroll == Unroll::On ? "enable" : "disable");
  count("unroll_count", settings.unrollCount);
  count("unroll_and_jam", settings.jam);
  return out;
}

std::optional<std::string> toPragma(const Hint &hint) {
  std::optional<Settings> settings = exactSettings(hint);
  if (!settings || contradicts(*settings))
    return std::nullopt;
  std::string lines;
  if (settings->jam > 0)
    lines = "#pragma " + toClauses({.jam = settings->jam});
  settings->jam = 0;
  if (*settings != Settings{})
    lines.append(lines.empty() ? "" : "\n").append("#pragma clang loop ").append(toClauses(*settings));
  return lines;
}

Settings parsePragma(std::string_view text) {
  Scanner in(text);
  Settings settings;
  while (!in.atEnd()) {
    if (in.accept("#"))
      in.expect("pragma");
    if (in.accept("clang"))
      in.expect("loop");
    parseClause(in, settings);
  }
  if (contradicts(settings))
    throw HintError("the clauses of '" + std::string(text) + "' contradict each other");
  return settings;
}

} // namespace looptune
