#include "passes/plugin/boundary.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr unsigned registerBits = 64;

/// The type without its typedefs and qualifiers. _Atomic stays, since it may change the layout.
const DIType *bare(const DIType *type) {
  while (type && is_contained({dwarf::DW_TAG_typedef, dwarf::DW_TAG_const_type, dwarf::DW_TAG_volatile_type,
                               dwarf::DW_TAG_restrict_type, dwarf::DW_TAG_template_alias},
                              type->getTag()))
    type = cast<DIDerivedType>(type)->getBaseType();
  return type;
}

/// What an aggregate holds that decides which registers it is passed in.
struct Contents {
  bool hasFloat = false;
  /// Padding, which may be an unnamed bit-field, or a union, a bit-field or an empty member.
  bool isIrregular = false;
  bool hasVectorOrAtomic = false;

  void add(const DIType *given) {
    const DIType *type = bare(given);
    if (const auto *basic = dyn_cast_or_null<DIBasicType>(type))
      hasFloat |= is_contained({dwarf::DW_ATE_float, dwarf::DW_ATE_complex_float}, basic->getEncoding());
    hasVectorOrAtomic |= type && (type->isVector() || type->getTag() == dwarf::DW_TAG_atomic_type);
    const auto *composite = dyn_cast_or_null<DICompositeType>(type);
    if (!composite)
      return;
    if (composite->getBaseType())
      return add(composite->getBaseType());
    std::uint64_t filled = 0;
    for (const DINode *element : composite->getElements())
      if (const auto *member = dyn_cast<DIDerivedType>(element);
          member && !member->isStaticMember() &&
          is_contained({dwarf::DW_TAG_member, dwarf::DW_TAG_inheritance}, member->getTag())) {
        const std::uint64_t bits = member->getTag() == dwarf::DW_TAG_member
                                       ? member->getSizeInBits()
                                       : bare(member->getBaseType())->getSizeInBits();
        isIrregular |= member->isBitField() || bits == 0;
        filled += bits;
        add(member->getBaseType());
      }
    isIrregular |= filled != composite->getSizeInBits();
  }
};

bool isPassedAlike(const DIType *given) {
  const DIType *type = bare(given);
  if (!type || type->isTypePassByReference())
    return true;
  Contents contents;
  contents.add(type);
  return !contents.hasVectorOrAtomic && (type->getSizeInBits() > std::uint64_t{2} * registerBits ||
                                         !contents.hasFloat || !contents.isIrregular);
}

/// An aggregate shows here as the registers that clang chose for it.
bool isPlain(const Type *type) {
  if (const auto *vector = dyn_cast<FixedVectorType>(type))
    return vector->getElementType()->isFloatTy() && vector->getNumElements() == 2;
  if (type->isAggregateType())
    return all_of(type->subtypes(), isPlain);
  return type->isVoidTy() || type->isPointerTy() || type->isFloatTy() || type->isDoubleTy() ||
         type->isX86_FP80Ty() || (type->isIntegerTy() && type->getIntegerBitWidth() <= registerBits);
}

bool isPassedAlike(const Function &function) {
  const DISubprogram *source = function.getSubprogram();
  return function.getCallingConv() == CallingConv::C &&
         all_of(function.getFunctionType()->subtypes(), isPlain) &&
         (!source || !source->getType() ||
          all_of(source->getType()->getTypeArray(), [](const DIType *each) { return isPassedAlike(each); }));
}

bool isPassedAlike(const CallBase &call) {
  const bool isDescribed = call.getCalledFunction() && call.getCalledFunction()->getSubprogram();
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    const Type *inMemory = call.isByValArgument(index) ? call.getParamByValType(index) : nullptr;
    const bool isFixed = index < call.getFunctionType()->getNumParams();
    // Clang marks each scalar `noundef`, so the rest are pieces of aggregates.
    const bool isPiece =
        !call.paramHasAttr(index, Attribute::NoUndef) && !call.paramHasAttr(index, Attribute::StructRet);
    const Type *type = call.getArgOperand(index)->getType();
    if (!isPlain(type) || (!(isDescribed && isFixed) && (inMemory || (isPiece && type->isFPOrFPVectorTy()))))
      return false;
  }
  return call.getCallingConv() == CallingConv::C && isPlain(call.getType()) &&
         (!isDescribed || isPassedAlike(*call.getCalledFunction()));
}

std::string obstacleIn(const Instruction &instruction, const HandedFunctions &functions) {
  if (instruction.isAtomic() &&
      (!isPlain(instruction.getType()) ||
       (isa<StoreInst>(instruction) && !isPlain(instruction.getOperand(0)->getType()))))
    return "has an atomic operation that is wider than a register";
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || call->getIntrinsicID() != Intrinsic::not_intrinsic)
    return "";
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand()))
    return assembly->getAsmString().empty() ? "" : "has inline assembly";
  if (call->hasFnAttr(Attribute::ReturnsTwice))
    return "calls a function that returns twice";
  Function *callee = call->getCalledFunction();
  if ((functions.all.contains(callee) && callee->isDiscardableIfUnused() && !callee->hasAddressTaken()) ||
      isPassedAlike(*call))
    return "";
  return "calls " + (callee ? demangle(callee->getName()) : "a function") +
         " with a type that compilers may pass in different ways";
}

} // namespace

std::string obstacleAtBoundary(const HandedFunctions &functions) {
  for (const Function *entry : functions.entries)
    if (!isPassedAlike(*entry))
      return demangle(entry->getName()) +
             " takes or returns a type that compilers may pass in different ways";
  for (const Function *function : functions.all)
    for (const Instruction &instruction : instructions(*function))
      if (const std::string obstacle = obstacleIn(instruction, functions); !obstacle.empty())
        return demangle(function->getName()) + " " + obstacle;
  return "";
}

} // namespace looptune
