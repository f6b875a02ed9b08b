// The layout and the codes are those of flang's ISO_Fortran_binding.h.
#include "passes/fortran_shapes.h"

#include <bit>

namespace looptune {
namespace {

using Kind = Shape::Kind;

std::int64_t typeCode(const Shape &element) {
  constexpr std::int64_t int8 = 7;
  constexpr std::int64_t real = 27;
  constexpr std::int64_t complex = 34;
  constexpr std::int64_t other = -1;
  if (element.kind == Kind::Signed)
    return int8 + std::countr_zero(element.size);
  if (element.kind == Kind::Float && (element.size == 4 || element.size == 8))
    return real + (element.size == 8 ? 1 : 0);
  if (element.kind == Kind::Array && (element.size == 8 || element.size == 16))
    return complex + (element.size == 16 ? 1 : 0);
  return other;
}

} // namespace

void describeArray(Shape &shape, const Shape &element, unsigned rank, Shapes &shapes) {
  constexpr std::int64_t version = 20240719;
  shape.kind = Kind::Struct;
  shape.size = 0;
  const auto add = [&](const std::string &name, std::uint64_t size, Field::Role role, std::int64_t value) {
    shape.fields.push_back({name, shape.size,
                            &shapes.make({.kind = Kind::Signed, .size = size, .name = "integer"}), role, 0,
                            value});
    shape.size += size;
  };
  const auto bytes = static_cast<std::int64_t>(element.size);
  shape.addField("", 0, shapes.make({.kind = Kind::Pointer, .size = sizeof(void *), .element = &element}));
  shape.size = sizeof(void *);
  add("", 8, Field::Role::Fixed, bytes);
  add("", 4, Field::Role::Fixed, version);
  add("", 1, Field::Role::Fixed, rank);
  add("", 1, Field::Role::Fixed, typeCode(element));
  add("", 2, Field::Role::Fixed, 0);
  for (unsigned dimension = 1; dimension <= rank; ++dimension) {
    add("", 8, Field::Role::Fixed, 1);
    add(rank == 1 ? "size" : "size" + std::to_string(dimension), 8, Field::Role::Plain, 0);
    add("", 8, Field::Role::Stride, bytes);
  }
}

} // namespace looptune
