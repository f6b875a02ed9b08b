#include "passes/source/shape.h"

#include "passes/source/rust_shapes.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <bit>

using namespace llvm;

namespace looptune {
namespace {

using Kind = Shape::Kind;

/// What a pointer to void, or to an incomplete type, is taken to point to.
const Shape &bytes() {
  static const Shape shape{.kind = Kind::Unsigned, .size = 1, .name = "byte"};
  return shape;
}

/// Strips typedefs and qualifiers. Null stands for void.
const DIType *bare(const DIType *type) {
  for (const auto *derived = dyn_cast_or_null<DIDerivedType>(type);
       derived && derived->getTag() != dwarf::DW_TAG_pointer_type &&
       derived->getTag() != dwarf::DW_TAG_reference_type &&
       derived->getTag() != dwarf::DW_TAG_rvalue_reference_type &&
       derived->getTag() != dwarf::DW_TAG_ptr_to_member_type;
       derived = dyn_cast_or_null<DIDerivedType>(type))
    type = derived->getBaseType();
  return type;
}

Kind kindOf(const DIBasicType &type) {
  switch (type.getEncoding()) {
  case dwarf::DW_ATE_boolean:
    return Kind::Bool;
  case dwarf::DW_ATE_float:
    return Kind::Float;
  case dwarf::DW_ATE_signed:
  case dwarf::DW_ATE_signed_char:
    return type.getName() == "char" ? Kind::Char : Kind::Signed;
  case dwarf::DW_ATE_unsigned:
  case dwarf::DW_ATE_unsigned_char:
  case dwarf::DW_ATE_UTF:
    return type.getName() == "char" ? Kind::Char : Kind::Unsigned;
  default:
    return Kind::Opaque;
  }
}

/// The code of an element type in flang's ISO_Fortran_binding.h.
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

/// Makes `shape` the descriptor that flang passes for an assumed-shape array (see ISO_Fortran_binding.h):
/// contiguous, with lower bounds of 1. The extents are the fields `size`, or `size1`, `size2` and so on.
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

} // namespace

std::string joinPath(const std::string &owner, const std::string &field) {
  return owner.empty() || field.empty() ? owner + field : owner + "." + field;
}

void Shape::addField(const std::string &sourceName, std::uint64_t offset, const Shape &shape, Use use) {
  const StringRef source = sourceName;
  Field field{.name = sourceName, .offset = offset, .shape = &shape};
  if (is_contained<StringRef>({"_M_extent_value", "_M_len", "_M_size", "_M_string_length", "__size_"},
                              source))
    field.name = "size";
  else if (source.starts_with("_M_") || (source.starts_with("__") && source.ends_with("_")))
    field.name = "";

  const std::string word = source.trim('_').lower();
  const bool capacity = word == "m_end_of_storage" || word == "cap";
  const bool end = is_contained<StringRef>({"m_finish", "end", "last", "limit", "stop"}, word) ||
                   word.ends_with("_end") || source.ends_with("End");
  if (shape.kind == Kind::Pointer && shape.element && !fields.empty() &&
      (use == Use::Unknown ? capacity || end : use == Use::AsEnd)) {
    const Field &before = fields.back();
    if (before.shape->kind == Kind::Pointer && before.shape->element == shape.element) {
      field.role = capacity ? Field::Role::Capacity : Field::Role::End;
      field.beginOffset = before.role == Field::Role::Plain ? before.offset : before.beginOffset;
    }
  }
  fields.push_back(std::move(field));
}

const Shape *Shape::leafAt(std::uint64_t offset, std::string &path) const {
  if (kind == Kind::Array)
    return element->size > 0 ? element->leafAt(offset % element->size, path) : nullptr;
  if (kind != Kind::Struct)
    return this;
  for (const Field &field : fields) {
    if (offset < field.offset || offset - field.offset >= field.shape->size)
      continue;
    std::string inner = joinPath(path, field.name);
    if (const Shape *leaf = field.shape->leafAt(offset - field.offset, inner)) {
      path = std::move(inner);
      return leaf;
    }
  }
  return nullptr;
}

PointerUse::PointerUse(const Value &pointer) {
  derived_.insert(&pointer);
  for (std::size_t next = 0; next < derived_.size(); ++next)
    for (const User *user : derived_[next]->users())
      if (const auto *instruction = dyn_cast<Instruction>(user))
        follow(*derived_[next], *instruction);
}

void PointerUse::follow(const Value &value, const Instruction &user) {
  const Value *address = getLoadStorePointerOperand(&user);
  const auto *call = dyn_cast<CallBase>(&user);
  if (address == &value) {
    firstAccess = firstAccess ? firstAccess : &user;
  } else if (isa_and_nonnull<AllocaInst>(address)) {
    for (const User *reload : address->users())
      if (isa<LoadInst>(reload))
        derived_.insert(reload);
  } else if (isa<GetElementPtrInst>(user) ? user.getOperand(0) == &value
                                          : isa<PHINode, SelectInst, AddrSpaceCastInst, PtrToIntInst>(user)) {
    derived_.insert(&user);
  } else if (isa<ICmpInst>(user) || user.getOpcode() == Instruction::Sub) {
    if (const Value *other = user.getOperand(user.getOperand(0) == &value ? 1 : 0); !isa<Constant>(other))
      bounds.insert(other);
  } else if (call && call->getCalledFunction()) {
    for (const auto &[formal, actual] : zip(call->getCalledFunction()->args(), call->args()))
      if (actual == &value)
        derived_.insert(&formal);
  } else if (isa<ReturnInst>(user)) {
    for (const User *caller : user.getFunction()->users())
      if (isa<CallBase>(caller) &&
          any_of(caller->operands(), [&](const Value *given) { return derived_.contains(given); }))
        derived_.insert(caller);
  }
}

bool PointerUse::meets(const PointerUse &other) const {
  return any_of(bounds, [&](const Value *bound) { return other.derived_.contains(bound); });
}

void Shapes::noteUsesIn(ArrayRef<const Function *> functions) {
  std::set<Member> bounding;
  for (const Function *function : functions)
    for (const Instruction &instruction : instructions(*function)) {
      const auto *field =
          isa<LoadInst>(instruction) ? dyn_cast<GEPOperator>(instruction.getOperand(0)) : nullptr;
      const DataLayout &layout = function->getDataLayout();
      APInt offset(layout.getIndexSizeInBits(0), 0);
      if (!field || !instruction.getType()->isPointerTy() || !field->getSourceElementType()->isStructTy() ||
          !field->accumulateConstantOffset(layout, offset))
        continue;
      const Member member{layout.getTypeAllocSize(field->getSourceElementType()), offset.getZExtValue()};
      if (const PointerUse use(instruction); !use.bounds.empty())
        bounding.insert(member);
      else if (use.isArray())
        arrays_.insert(member);
    }
  std::erase_if(arrays_, [&](const Member &each) { return bounding.contains(each); });
}

const Shape &Shapes::of(const DIType *type) {
  type = bare(type);
  if (!type)
    return bytes();
  if (const auto found = known_.find(type); found != known_.end())
    return *found->second;
  // The shape is cached before it is filled in, since a type may point to itself.
  Shape &shape = make({.size = type->getSizeInBits() / 8, .name = type->getName().str()});
  known_[type] = &shape;
  fill(shape, *type);
  return shape;
}

void Shapes::fill(Shape &shape, const DIType &type) {
  if (const auto *composite = dyn_cast<DICompositeType>(&type)) {
    fillComposite(shape, *composite);
  } else if (const auto *basic = dyn_cast<DIBasicType>(&type)) {
    shape.kind = kindOf(*basic);
    if (basic->getEncoding() == dwarf::DW_ATE_complex_float) {
      shape.kind = Kind::Array;
      shape.element = &make({.kind = Kind::Float, .size = shape.size / 2, .name = "complex part"});
    }
  } else if (const auto *pointer = dyn_cast<DIDerivedType>(&type);
             pointer && type.getTag() != dwarf::DW_TAG_ptr_to_member_type) {
    shape.kind = Kind::Pointer;
    shape.size = sizeof(void *);
    const DIType *target = bare(pointer->getBaseType());
    // The rows of `double a[n][m]` have no size of their own.
    while (target && target->getTag() == dwarf::DW_TAG_array_type && target->getSizeInBits() == 0)
      target = bare(cast<DICompositeType>(target)->getBaseType());
    if (!isa_and_nonnull<DISubroutineType>(target))
      shape.element = target && target->getSizeInBits() > 0 ? &of(target) : &bytes();
  }
}

void Shapes::fillComposite(Shape &shape, const DICompositeType &type) {
  if (type.getTag() == dwarf::DW_TAG_array_type && type.getRawDataLocation()) {
    describeArray(shape, of(type.getBaseType()), type.getElements().size(), *this);
    return;
  }
  if (type.getTag() == dwarf::DW_TAG_array_type) {
    shape.element = &of(type.getBaseType());
    shape.kind = Kind::Array;
    return;
  }
  shape.kind = type.getTag() == dwarf::DW_TAG_enumeration_type ? Kind::Enum : Kind::Struct;
  for (const DINode *node : type.getElements()) {
    if (const auto *enumerator = dyn_cast<DIEnumerator>(node))
      shape.enumerators.push_back(enumerator->getValue().sextOrTrunc(64).getSExtValue());
    const auto *member = dyn_cast<DIDerivedType>(node);
    if (!member || member->isStaticMember() || member->isBitField() || member->isVirtual() ||
        (member->getTag() != dwarf::DW_TAG_member && member->getTag() != dwarf::DW_TAG_inheritance))
      continue;
    // A virtual table cannot be generated as an input, so it is treated like a function pointer.
    if (member->getName().starts_with("_vptr"))
      shape.addField("(virtual table)", member->getOffsetInBits() / 8,
                     make({.kind = Kind::Pointer, .size = sizeof(void *)}));
    else
      shape.addField(member->getName().str(), member->getOffsetInBits() / 8, of(member->getBaseType()),
                     arrays_.contains({type.getSizeInBits() / 8, member->getOffsetInBits() / 8}) &&
                             !member->getName().starts_with("_")
                         ? Shape::Use::AsArray
                         : Shape::Use::Unknown);
    if (type.getTag() == dwarf::DW_TAG_union_type)
      break;
  }
  if (shape.kind == Kind::Enum && shape.enumerators.empty())
    shape.kind = Kind::Unsigned;
  describeRustSequence(shape, type, *this);
}

const Shape &Shapes::of(Type &type, const DataLayout &layout, const Value *value, int depth) {
  constexpr int deepestGuess = 3;
  Shape shape{.size = type.isSized() ? layout.getTypeAllocSize(&type).getKnownMinValue() : 0};
  raw_string_ostream(shape.name) << type;
  if (type.isIntegerTy()) {
    shape.kind = type.isIntegerTy(1) ? Kind::Bool : Kind::Signed;
  } else if (type.isFloatingPointTy()) {
    shape.kind = Kind::Float;
  } else if (type.isPointerTy()) {
    const Instruction *access = value && depth < deepestGuess ? PointerUse(*value).firstAccess : nullptr;
    shape.kind = Kind::Pointer;
    shape.element = access ? &of(*getLoadStoreType(access), layout, access, depth + 1) : &bytes();
  } else if (type.isArrayTy() || type.isVectorTy()) {
    shape.kind = Kind::Array;
    shape.element = &of(*type.getContainedType(0), layout);
  } else if (auto *record = dyn_cast<StructType>(&type); record && record->isSized()) {
    shape.kind = Kind::Struct;
    shape.name = "struct";
    for (unsigned index = 0; index < record->getNumElements(); ++index)
      shape.addField("field" + std::to_string(index), layout.getStructLayout(record)->getElementOffset(index),
                     of(*record->getElementType(index), layout));
  }
  return make(std::move(shape));
}

const Shape &Shapes::of(const GlobalVariable &variable) {
  SmallVector<DIGlobalVariableExpression *, 1> descriptions;
  variable.getDebugInfo(descriptions);
  if (!descriptions.empty())
    return of(descriptions.front()->getVariable()->getType());
  const auto load = find_if(variable.users(), IsaPred<LoadInst>);
  return of(*variable.getValueType(), variable.getDataLayout(),
            load == variable.user_end() ? nullptr : *load);
}

} // namespace looptune
