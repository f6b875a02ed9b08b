#include "proto/hint_codec.h"

#include "passes/hint/spelling.h"

namespace looptune {
namespace {

Hint decodeAt(const v1::Hint &hint, int depth) {
  if (depth > maxHintDepth)
    throw HintError("a hint may nest " + std::to_string(maxHintDepth) + " deep at most");
  Hint out;
  for (const v1::HintNode &node : hint.nodes()) {
    if (node.has_text())
      out.push_back({node.text()});
    else if (node.has_integer())
      out.push_back({node.integer()});
    else if (node.has_flag())
      out.push_back({node.flag()});
    else if (node.has_tuple())
      out.push_back({decodeAt(node.tuple(), depth + 1)});
    else
      throw HintError("a node of a hint has no value");
  }
  return out;
}

} // namespace

v1::Hint encode(const Hint &hint) {
  v1::Hint out;
  for (const HintNode &node : hint) {
    v1::HintNode &encoded = *out.add_nodes();
    if (const auto *text = node.as<std::string>())
      encoded.set_text(*text);
    else if (const auto *number = node.as<std::int64_t>())
      encoded.set_integer(*number);
    else if (const auto *flag = node.as<bool>())
      encoded.set_flag(*flag);
    else
      *encoded.mutable_tuple() = encode(std::get<Hint>(node.value));
  }
  return out;
}

Hint decode(const v1::Hint &hint) {
  return decodeAt(hint, 0);
}

v1::Annotation annotate(const Hint &hint) {
  v1::Annotation out;
  *out.mutable_hint() = encode(hint);
  if (const auto pragma = toPragma(hint))
    out.set_pragma(*pragma);
  out.set_llvm(toLlvm(hint));
  if (const std::optional<std::string> directives = toDirectives(hint))
    out.set_fortran(*directives);
  out.set_julia(toJulia(hint));
  return out;
}

} // namespace looptune
