// The two spellings that can hold any tree: LLVM's assembly and Julia's loopinfo.
#include "passes/hint/scanner.h"
#include "passes/hint/shape_plan.h"
#include "passes/hint/spelling.h"

#include <algorithm>
#include <utility>

namespace looptune {
namespace {

/// Writes each byte that is not plain text in both languages as `escape` and two hex digits.
std::string quote(const std::string &text, std::string_view escape) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < ' ' || code > '~' || c == '"' || c == '\\' || c == '$')
      out.append(escape).append({digits[code / 16], digits[code % 16]});
    else
      out += c;
  }
  return out + '"';
}

/// Reads up to the closing quote.
std::string unquote(Scanner &in, std::string_view hexMark) {
  std::string out;
  for (char c = in.byte(); c != '"'; c = in.byte()) {
    if (c != '\\')
      out += c;
    else if (in.accept("\\"))
      out += '\\';
    else if (in.accept(hexMark))
      out += static_cast<char>(in.integer(16, 2));
    else
      out += in.byte();
  }
  return out;
}

std::string join(const Hint &nodes, std::string (*write)(const HintNode &)) {
  std::string out;
  for (const HintNode &node : nodes)
    out.append(out.empty() ? "" : ", ").append(write(node));
  return out;
}

using NodeReader = HintNode (*)(Scanner &, int);

/// Reads comma-separated nodes up to `close`, or to the end of the text if `close` is empty.
Hint readList(Scanner &in, std::string_view close, NodeReader read, int depth) {
  if (depth > maxHintDepth)
    in.fail("a hint may nest " + std::to_string(maxHintDepth) + " deep at most");
  const auto closed = [&] { return close.empty() ? in.atEnd() : in.accept(close); };
  Hint nodes;
  while (!closed()) {
    nodes.push_back(read(in, depth));
    if (closed())
      break;
    in.expect(",");
  }
  return nodes;
}

std::string writeLlvm(const HintNode &node) {
  if (const auto *text = node.as<std::string>())
    return "!" + quote(*text, "\\");
  if (const auto *number = node.as<std::int64_t>())
    return (std::in_range<std::int32_t>(*number) ? "i32 " : "i64 ") + std::to_string(*number);
  if (const auto *flag = node.as<bool>())
    return *flag ? "i1 true" : "i1 false";
  return "!{" + join(std::get<Hint>(node.value), writeLlvm) + "}";
}

HintNode readLlvm(Scanner &in, int depth) {
  if (in.accept("!{"))
    return {readList(in, "}", readLlvm, depth + 1)};
  if (in.accept("!\""))
    return {unquote(in, "")};
  const std::string_view type = in.word();
  if (type == "i1")
    return {in.accept("true") || (!in.accept("false") && in.integer() != 0)};
  if (type != "i8" && type != "i16" && type != "i32" && type != "i64")
    in.fail("expected a tuple, a string or a typed integer");
  return {in.integer()};
}

std::string writeJulia(const HintNode &node) {
  if (const auto *text = node.as<std::string>())
    return "Symbol(" + quote(*text, "\\x") + ")";
  if (const auto *number = node.as<std::int64_t>())
    return std::to_string(*number);
  if (const auto *flag = node.as<bool>())
    return *flag ? "true" : "false";
  const Hint &tuple = std::get<Hint>(node.value);
  return "(" + join(tuple, writeJulia) + (tuple.size() == 1 ? ",)" : ")");
}

HintNode readJulia(Scanner &in, int depth) {
  if (in.accept("(")) {
    if (depth >= maxHintDepth)
      in.fail("a hint may nest " + std::to_string(maxHintDepth) + " deep at most");
    if (in.accept(")"))
      return {Hint()};
    // Without a comma, Julia's parentheses only group.
    HintNode first = readJulia(in, depth + 1);
    if (in.accept(")"))
      return first;
    in.expect(",");
    Hint tuple = readList(in, ")", readJulia, depth + 1);
    tuple.insert(tuple.begin(), std::move(first));
    return {std::move(tuple)};
  }
  if (in.accept(":"))
    return {std::string(in.word())};
  if (in.accept("Symbol")) {
    in.expect("(");
    in.expect("\"");
    HintNode symbol{unquote(in, "x")};
    in.expect(")");
    return symbol;
  }
  if (in.accept("true"))
    return {true};
  if (in.accept("false"))
    return {false};
  return {in.integer()};
}

HintNode ivdepNode() {
  return {Hint{{std::string(ivdepKey)}}};
}

} // namespace

std::string toLlvm(const Hint &hint) {
  return join(hint, writeLlvm);
}

Hint parseLlvm(std::string_view text) {
  Scanner in(text);
  return readList(in, "", readLlvm, 0);
}

std::string toJulia(const Hint &hint) {
  Hint nodes = hint;
  std::ranges::replace(nodes, ivdepNode(), HintNode{std::string(juliaIvdepKey)});
  return "Expr(:loopinfo" + std::string(nodes.empty() ? "" : ", ") + join(nodes, writeJulia) + ")";
}

Hint parseJulia(std::string_view text) {
  Scanner in(text);
  const bool interpolated = in.accept("$(");
  for (const std::string_view token : {"Expr", "(", ":loopinfo"})
    in.expect(token);
  in.accept(",");
  Hint hint = readList(in, ")", readJulia, 0);
  if (interpolated)
    in.expect(")");
  if (!in.atEnd())
    in.fail("expected the end of the hint");
  std::ranges::replace(hint, HintNode{std::string(juliaIvdepKey)}, ivdepNode());
  return hint;
}

Hint parseHint(std::string_view text) {
  Scanner in(text);
  if (in.accept("!"))
    return parseLlvm(text);
  if (in.accept("Expr") || in.accept("$("))
    return parseJulia(text);
  return toHint(parsePragma(text));
}

std::string summarize(const Hint &hint) {
  if (hint.empty())
    return "no hint";
  if (const Plans plans = Plans::in(hint); !plans.forShape.empty())
    return summarize(plans.forShape) + " else " + summarize(plans.general);
  const std::optional<Settings> settings = exactSettings(hint);
  if (settings)
    return toClauses(*settings);
  std::string line = toDirectives(hint).value_or(toLlvm(hint));
  std::ranges::replace(line, '\n', ' ');
  return line;
}

} // namespace looptune
