#include "daemon/worker/compile/fact_codec.h"

#include "daemon/worker/compile/submission.h"

#include <charconv>

using namespace llvm;

namespace looptune {
namespace {

/// The shortest text that gives the value back.
template <typename Real>
std::string shortest(Real value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string spell(std::uint64_t bits, const Shape &number) {
  if (number.kind == Shape::Kind::Float)
    return number.size == sizeof(float) ? shortest(bit_cast<float>(static_cast<std::uint32_t>(bits)))
                                        : shortest(bit_cast<double>(bits));
  return number.kind == Shape::Kind::Unsigned || number.kind == Shape::Kind::Bool
             ? std::to_string(bits)
             : std::to_string(SignExtend64(bits, 8 * number.size));
}

bool holdsPointers(const Shape &shape) {
  return shape.kind == Shape::Kind::Pointer || (shape.element && holdsPointers(*shape.element)) ||
         any_of(shape.fields, [](const Field &each) { return holdsPointers(*each.shape); });
}

/// Whether the function can reach memory in other ways than through its parameters and by name. The build
/// may then not know an array apart from all else.
bool findsPointersInMemory(const Signature &signature) {
  return any_of(signature.globals,
                [](const Signature::Global &each) { return holdsPointers(*each.shape); }) ||
         any_of(signature.frame->fields, [](const Field &each) {
           const Shape *held = each.shape->kind == Shape::Kind::Pointer ? each.shape->element : each.shape;
           return held && holdsPointers(*held);
         });
}

} // namespace

wire::CallFacts encodeFacts(const CallFacts &facts, const Signature &signature) {
  wire::CallFacts out;
  for (const auto &[argument, bits] : facts.constants)
    if (const Field *parameter = signature.numberIn(argument)) {
      wire::CallFacts::Constant &constant = *out.add_constants();
      constant.set_argument(argument);
      constant.set_bits(bits);
      constant.set_name(asText(parameter->name));
      constant.set_value(spell(bits, *parameter->shape));
    }
  // With one pointer there is nothing to be apart from.
  if (count_if(signature.arguments, [](const auto &each) { return !each.pointer.empty(); }) > 1 &&
      !findsPointersInMemory(signature))
    for (const unsigned argument : facts.apart)
      if (!signature.arguments[argument].pointer.empty() && !signature.arguments[argument].restricted)
        out.add_apart(argument);
  return out;
}

CallFacts decodeFacts(const wire::CallFacts &facts) {
  CallFacts decoded{.apart = {facts.apart().begin(), facts.apart().end()}};
  for (const wire::CallFacts::Constant &each : facts.constants())
    if (!each.overridden())
      decoded.constants[each.argument()] = each.bits();
  return decoded;
}

} // namespace looptune
