#include "passes/transform/plan/recipes.h"

#include "passes/calls/resolver.h"
#include "passes/model/nest_model.h"
#include "passes/source/source_names.h"
#include "passes/transform/flags/opaque.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

using Form = LaneRecipe::Form;

/// Whether a vector of the type lies in memory as an array of it does.
bool isLane(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isPointerTy() ||
         (type->isIntegerTy() && is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth()));
}

bool isElement(const Value *value) {
  return isLane(value->getType()) || value->getType()->isIntegerTy();
}

Form formOfAccess(Instruction &access, const VectorBody &body) {
  const auto size =
      static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
  const std::int64_t stride = body.recipes.lookup(&access).stride.constant().value_or(0);
  if (stride == size || stride == -size)
    return stride == size ? Form::Consecutive : Form::Reversed;
  const bool interleaves = isa<LoadInst>(access) && body.isOwn(access) && stride > size &&
                           stride % size == 0 && stride / size <= mostInterleavedFields;
  if (interleaves)
    return Form::Interleaved;
  return body.lanes.masks.contains(access.getParent()) ? Form::Gather : Form::LaneByLane;
}

/// Nothing if the instruction has no vector form.
std::optional<Form> formOf(Instruction &instruction, const VectorBody &body) {
  if (!body.lanes.varies(&instruction) || isAssumeLikeIntrinsic(&instruction))
    return Form::Uniform;
  if (isa<LoadInst, StoreInst>(instruction))
    return isLane(getLoadStoreType(&instruction)) ? std::optional(formOfAccess(instruction, body))
                                                  : std::nullopt;
  // Its result has no vector form, so each lane makes the call where a part of that is taken.
  if (resolveCall(instruction).mendsComplexProduct)
    return all_of(instruction.users(),
                  [&](const User *user) { return isPartOfCall(*cast<Instruction>(user)); })
               ? std::optional(Form::Uniform)
               : std::nullopt;
  if (isPartOfCall(instruction))
    return Form::Replicate;
  if (const auto *call = dyn_cast<CallInst>(&instruction)) {
    const ResolvedCall resolved = resolveCall(*call);
    const bool mayRunInEveryLane = isHold(*call) || isSafeToSpeculativelyExecute(call) ||
                                   resolved.errnoValues != ResolvedCall::Errno::Unknown ||
                                   !body.lanes.masks.contains(call->getParent());
    if (!isElement(call) || !all_of(call->args(), isElement) || !mayRunInEveryLane)
      return std::nullopt;
    if (resolved.hasVectorMath)
      return Form::Math;
    return resolved.hasExactVectorForm || isHold(*call) ? Form::Widen : Form::Replicate;
  }
  const bool widens = isa<BranchInst, SwitchInst>(instruction) ||
                      (isa<PHINode, BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
                           GetElementPtrInst, FreezeInst>(instruction) &&
                       isElement(&instruction) && all_of(instruction.operand_values(), isElement));
  return widens ? std::optional(Form::Widen) : std::nullopt;
}

} // namespace

unsigned tripsPerBlock(const Instruction &access) {
  return rowBlockBytes / access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access));
}

bool isPartOfCall(const Instruction &instruction) {
  const auto *call = isa<ExtractElementInst, ExtractValueInst>(instruction)
                         ? dyn_cast<Instruction>(instruction.getOperand(0))
                         : nullptr;
  return call && call->getParent() == instruction.getParent() && resolveCall(*call).mendsComplexProduct &&
         all_of(drop_begin(instruction.operand_values()), IsaPred<Constant>);
}

bool VectorBody::isOwn(const Instruction &instruction) const {
  return none_of(*loop, [&](const Loop *inner) { return inner->contains(&instruction); });
}

Obstacle VectorBody::chooseForms() {
  for (BasicBlock *block : loop->blocks())
    for (Instruction &instruction : *block) {
      if (recipes[&instruction].time == LaneRecipe::Time::InOrder)
        continue;
      if (resolveCall(instruction).mendsComplexProduct && lanes.varies(&instruction))
        recipes[&instruction].time = LaneRecipe::Time::WithAnother;
      const std::optional<Form> form = formOf(instruction, *this);
      if (!form)
        return Refusal(cause::noVectorForm, instruction.getOpcodeName());
      recipes[&instruction].form = *form;
    }
  return {};
}

std::string VectorBody::describeAccesses(SourceNames &names) const {
  constexpr std::array words{"uniform",
                             "",
                             "",
                             "",
                             "consecutive",
                             "reversed",
                             "lane by lane",
                             "in transposed blocks",
                             "gathered",
                             "interleaved",
                             "packed",
                             "in order"};
  std::map<std::size_t, std::set<std::string>> arrays;
  for (BasicBlock *block : loop->blocks())
    for (Instruction &access : make_filter_range(*block, IsaPred<LoadInst, StoreInst>)) {
      const LaneRecipe recipe = recipes.lookup(&access);
      arrays[recipe.time == LaneRecipe::Time::InOrder ? words.size() - 1
                                                      : static_cast<std::size_t>(recipe.form)]
          .insert("`" + names.of(objectOf(access), "an array") + "`");
    }
  std::vector<std::string> parts;
  for (const auto &[word, named] : arrays)
    parts.push_back(join(named, ", ") + " " + words.at(word));
  return join(parts, "; ");
}

} // namespace looptune
