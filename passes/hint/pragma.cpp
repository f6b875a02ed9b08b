#include "passes/hint/kinds.h"
#include "passes/hint/scanner.h"
#include "passes/hint/spelling.h"

#include <bit>
#include <utility>

namespace looptune {
namespace {

unsigned parseCount(Scanner &in, const HintKind &kind) {
  const std::int64_t count = in.integer();
  if (count < kind.least || count > kind.most)
    in.fail("the count must be between " + std::to_string(kind.least) + " and " + std::to_string(kind.most));
  // LLVM would silently ignore any other count.
  if (kind.powersOfTwo && !std::has_single_bit(static_cast<unsigned>(count)))
    in.fail("the count must be a power of two");
  return static_cast<unsigned>(count);
}

/// Reads a list like `divisor0=60, count1=4`.
ValueCase parseCase(Scanner &in) {
  ValueCase values;
  do {
    const auto role = std::ranges::find_if(Invariant::roleNames, [&](auto name) { return in.accept(name); }) -
                      Invariant::roleNames.begin();
    if (role == std::ssize(Invariant::roleNames))
      in.fail("expected divisor, count, stride or flag");
    const std::int64_t rank = in.integer();
    if (!std::in_range<unsigned>(rank))
      in.fail("expected a rank, from 0");
    in.expect("=");
    values[{static_cast<Invariant::Role>(role), static_cast<unsigned>(rank)}] = in.integer();
  } while (in.accept(","));
  return values;
}

std::string writeCase(const ValueCase &values) {
  std::string out;
  for (const auto &[invariant, value] : values)
    out.append(out.empty() ? "" : ", ")
        .append(Invariant::roleNames.at(static_cast<int>(invariant.role)))
        .append(std::to_string(invariant.rank) + "=" + std::to_string(value));
  return out;
}

/// Reads what stands between the parentheses of a clause.
void parseValue(Scanner &in, std::string_view clause, Settings &settings) {
  // Clang takes `interleave` as another name for `vectorize`, except to disable it.
  if (clause == "interleave" && in.accept("disable")) {
    settings.interleave = 1;
    return;
  }
  clause = clause == "interleave" ? "vectorize" : clause;
  const auto named = std::ranges::find(hintKinds(), clause, &HintKind::clause);
  if (named == hintKinds().end())
    in.fail("unknown clause '" + std::string(clause) + "'");
  if (named->hasCases())
    return settings.values.push_back(parseCase(in));
  if (named->isName()) {
    settings.callee = in.word();
    if (settings.callee.empty())
      in.fail("expected a function's linkage name");
    return;
  }
  if (named->isCount())
    return named->set(settings, parseCount(in, *named));
  const std::string_view word = in.word();
  for (const HintKind &kind : hintKinds())
    if (const auto found = std::ranges::find(kind.words, word);
        kind.clause == clause && !word.empty() && found != kind.words.end())
      return kind.set(settings, found - kind.words.begin() + 1);
  in.fail(named->isGuard() ? "expected 'no_overlap', 'errno' or 'enclosed'"
                           : "expected 'enable' or 'disable'");
}

} // namespace

std::string toClauses(const Settings &settings) {
  std::string out;
  for (const HintKind &kind : hintKinds()) {
    const auto write = [&](const std::string &value) {
      out.append(out.empty() ? "" : " ").append(kind.clause).append("(").append(value).append(")");
    };
    if (kind.hasCases())
      std::ranges::for_each(settings.values, write, writeCase);
    else if (kind.isName() && !settings.callee.empty())
      write(settings.callee);
    else if (const unsigned value = kind.valueIn(settings); value > 0)
      write(kind.isCount() ? std::to_string(value) : std::string(kind.words.at(value - 1)));
  }
  return out;
}

std::optional<std::string> toPragma(const Hint &hint) {
  std::optional<Settings> settings = exactSettings(hint);
  if (!settings || hasGuards(hint))
    return std::nullopt;
  std::string lines;
  if (settings->jam > 0)
    lines = "#pragma " + toClauses({.jam = settings->jam});
  settings->jam = 0;
  if (*settings != Settings{})
    lines.append(lines.empty() ? "" : "\n").append("#pragma clang loop ").append(toClauses(*settings));
  return lines;
}

std::optional<std::string> toDirectives(const Hint &hint) {
  const std::optional<Settings> settings = exactSettings(hint, Dialect::Fortran);
  if (!settings || hasGuards(hint))
    return std::nullopt;
  std::string lines;
  for (const HintKind &kind : hintKinds())
    if (const unsigned value = kind.valueIn(*settings); value > 0) {
      std::string directive(kind.directives.at(kind.isCount() ? 0 : value - 1));
      if (kind.isCount())
        directive.replace(directive.find('N'), 1, std::to_string(value));
      lines.append(lines.empty() ? "" : "\n").append("!dir$ ").append(directive);
    }
  return lines;
}

bool hasDirectives(const Settings &settings) {
  return std::ranges::none_of(hintKinds(), [&](const HintKind &kind) {
    return kind.valueIn(settings) > 0 && kind.directives == decltype(kind.directives)();
  });
}

Settings parsePragma(std::string_view text) {
  Scanner in(text);
  Settings settings;
  while (!in.atEnd()) {
    if (in.accept("#"))
      in.expect("pragma");
    if (in.accept("clang"))
      in.expect("loop");
    const std::string_view clause = in.word();
    in.expect("(");
    parseValue(in, clause, settings);
    in.expect(")");
  }
  if (contradicts(settings))
    throw HintError("the clauses of '" + std::string(text) + "' contradict each other");
  return settings;
}

} // namespace looptune
