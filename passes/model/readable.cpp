#include "passes/model/readable.h"

#include "support/llvm_release.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

bool mayFree(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && !call->hasFnAttr(Attribute::NoFree) && call->mayWriteToMemory() &&
         !isAssumeLikeIntrinsic(call);
}

/// Whether no way from the instruction into the nest lets this thread or another give memory back.
bool staysMapped(const Instruction &from, const Loop &nest) {
  constexpr std::size_t mostBlocks = 64;
  const auto mayUnmap = [](const Instruction &each) {
    return mayFree(each) || each.isAtomic() || each.isVolatile() ||
           (isa<CallBase>(each) && !cast<CallBase>(each).hasFnAttr(Attribute::NoSync) &&
            each.mayWriteToMemory());
  };
  SetVector<const BasicBlock *> between;
  between.insert(nest.getLoopPreheader());
  for (std::size_t next = 0; next < between.size(); ++next) {
    const BasicBlock *block = between[next];
    const bool isFirst = block == from.getParent();
    if (next == mostBlocks ||
        std::any_of(isFirst ? from.getIterator() : block->begin(), block->end(), mayUnmap))
      return false;
    if (!isFirst)
      between.insert_range(predecessors(block));
  }
  return true;
}

bool readsDescriptor(const Instruction &access) {
  const MDNode *tag = access.getMetadata(LLVMContext::MD_tbaa);
  const auto *type = tag ? dyn_cast<MDNode>(tag->getOperand(0)) : nullptr;
  const auto *name = type && type->getNumOperands() > 0 ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  return name && name->getString() == release::descriptorTag;
}

} // namespace

void noteDescriptors(Function &function) {
  for (Argument &parameter : function.args())
    if (any_of(parameter.users(), [](const User *user) {
          return isa<LoadInst, MemTransferInst>(user) && readsDescriptor(*cast<Instruction>(user));
        }))
      parameter.addAttr(Attribute::get(function.getContext(), readableAttribute, "0"));
}

std::optional<std::int64_t> readableOffsetOf(const Value &pointer, const Loop &nest,
                                             const DominatorTree &dominators) {
  const Function &function = *nest.getHeader()->getParent();
  const auto *parameter = dyn_cast<Argument>(&pointer);
  for (const Instruction &access : make_filter_range(instructions(function), IsaPred<LoadInst, StoreInst>)) {
    std::int64_t offset = 0;
    if (GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&access), offset,
                                         function.getDataLayout()) != &pointer)
      continue;
    if (!nest.contains(&access) && dominators.dominates(access.getParent(), nest.getHeader()) &&
        staysMapped(access, nest))
      return offset;
  }
  std::int64_t offset = 0;
  const bool isGiven = parameter && !function.getAttributes()
                                         .getParamAttr(parameter->getArgNo(), readableAttribute)
                                         .getValueAsString()
                                         .getAsInteger(0, offset);
  // Fortran lets nothing free a dummy argument that has no other name.
  return isGiven && (parameter->hasNoAliasAttr() || staysMapped(function.getEntryBlock().front(), nest))
             ? std::optional(offset)
             : std::nullopt;
}

bool mayBeFreedBefore(const Value &pointer, const Loop &nest) {
  const BasicBlock *header = nest.getHeader();
  return pointer.getType()->isPointerTy() && pointer.canBeFreed() &&
         any_of(instructions(header->getParent()), [&](const Instruction &each) {
           return mayFree(each) && isPotentiallyReachable(each.getParent(), header);
         });
}

} // namespace looptune
