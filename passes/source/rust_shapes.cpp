#include "passes/source/rust_shapes.h"

#include <llvm/IR/DebugInfoMetadata.h>

using namespace llvm;

namespace looptune {
namespace {

/// The offset of the first field of this name, at any depth.
std::optional<std::uint64_t> offsetOf(const Shape &shape, StringRef name) {
  for (const Field &field : shape.fields) {
    if (field.name == name)
      return field.offset;
    if (const std::optional<std::uint64_t> inner = offsetOf(*field.shape, name))
      return field.offset + *inner;
  }
  return std::nullopt;
}

/// A `Vec` keeps its pointer without a type, some structs deep, beside its capacity.
void describeVec(Shape &shape, const DICompositeType &type, Shapes &shapes) {
  // Made-up buffers have no end, so a push never has to move one.
  constexpr std::int64_t ampleCapacity = std::int64_t{1} << 31;
  const std::optional<std::uint64_t> pointer = offsetOf(shape, "ptr");
  const std::optional<std::uint64_t> capacity = offsetOf(shape, "cap");
  if (!pointer || !capacity || shape.fields.back().name != "len" || type.getTemplateParams().empty())
    return;
  const Field length = shape.fields.back();
  const Shape &element = shapes.of(type.getTemplateParams()[0]->getType());
  shape.fields = {
      {.offset = *pointer,
       .shape = &shapes.make({.kind = Shape::Kind::Pointer, .size = sizeof(void *), .element = &element})},
      {.offset = *capacity, .shape = length.shape, .role = Field::Role::Fixed, .value = ampleCapacity},
      {.name = "length", .offset = length.offset, .shape = length.shape, .isChecked = true}};
}

} // namespace

void describeRustSequence(Shape &shape, const DICompositeType &type, Shapes &shapes) {
  if (shape.fields.size() != 2)
    return;
  if (shape.fields[0].name == "data_ptr" && shape.fields[1].name == "length") {
    shape.fields[0].name.clear();
    shape.fields[1].isChecked = true;
  } else if (type.getName().starts_with("Vec<") && type.getScope() && type.getScope()->getName() == "vec") {
    describeVec(shape, type, shapes);
  }
}

} // namespace looptune
