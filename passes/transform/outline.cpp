#include "passes/transform/outline.h"

#include "passes/model/readable.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the instruction allocates a variable that is declared inside the nest.
bool isLocal(const Instruction &instruction, const Loop &nest) {
  bool starts = false;
  for (const User *user : instruction.users())
    if (const auto *call = dyn_cast<IntrinsicInst>(user);
        call && call->getIntrinsicID() == Intrinsic::lifetime_start) {
      if (!nest.contains(call))
        return false;
      starts = true;
    }
  return starts && isa<AllocaInst>(instruction) && cast<AllocaInst>(instruction).isStaticAlloca();
}

void take(Value *value, int depth, const Loop &nest, Boundary &boundary) {
  constexpr int deepest = 12;
  auto *instruction = dyn_cast<Instruction>(value);
  if (instruction ? nest.contains(instruction) || boundary.recomputed.contains(instruction)
                  : !isa<Argument>(value))
    return;
  const bool pure = instruction && !instruction->getType()->isFPOrFPVectorTy() &&
                    isa<GetElementPtrInst, CastInst, BinaryOperator, ICmpInst, MinMaxIntrinsic>(instruction);
  if (boundary.parameters.contains(value) ||
      !((pure && depth < deepest) || (instruction && isLocal(*instruction, nest)))) {
    boundary.parameters.insert(value);
    return;
  }
  for (Value *operand : instruction->operand_values())
    take(operand, depth + 1, nest, boundary);
  boundary.recomputed.insert(instruction);
}

/// What is known of a value, as the attributes of a parameter.
AttributeSet factsOf(Value &value, const Boundary &boundary, ScalarEvolution &evolution,
                     const DataLayout &layout) {
  AttrBuilder facts(value.getContext());
  if (value.getType()->isPointerTy()) {
    bool mayBeNull = false;
    bool mayBeFreed = false;
    facts.addAlignmentAttr(value.getPointerAlignment(layout));
    if (const std::uint64_t bytes = value.getPointerDereferenceableBytes(layout, mayBeNull, mayBeFreed);
        !mayBeNull)
      facts.addDereferenceableAttr(bytes);
  } else if (value.getType()->isIntegerTy()) {
    ConstantRange range = evolution.getSignedRange(evolution.getSCEV(&value));
    // The program has divided by it before the nest. Only then can a count such as `size / width` be tested.
    if (any_of(boundary.recomputed, [&](const Value *each) {
          return cast<Instruction>(each)->getOpcode() == Instruction::UDiv &&
                 cast<Instruction>(each)->getOperand(1) == &value;
        })) {
      range = range.difference(APInt::getZero(range.getBitWidth()));
      facts.addAttribute(Attribute::NoUndef);
    }
    if (!range.isFullSet() && !range.isEmptySet())
      facts.addRangeAttr(range);
  }
  return AttributeSet::get(value.getContext(), facts);
}

/// Records, as alias scopes on the copies of a nest's accesses, which of them LLVM knows not to alias. LLVM
/// infers that from allocations, `restrict` and escapes elsewhere in the function. Without the scopes the
/// copy would get runtime checks that the program lacks.
void copyAliasFacts(const Loop &nest, AAResults &aliases, ValueToValueMapTy &copies) {
  constexpr std::size_t mostObjects = 64;
  struct Object {
    MDNode *scope = nullptr;
    std::vector<Instruction *> accesses;
  };
  MapVector<const Value *, Object> objects;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      if (const Value *address = getLoadStorePointerOperand(&instruction))
        if (const Value *object = getUnderlyingObjectAggressive(address);
            objects.size() < mostObjects || objects.contains(object))
          objects[object].accesses.push_back(cast<Instruction>(copies[&instruction]));

  LLVMContext &context = nest.getHeader()->getContext();
  MDBuilder builder(context);
  MDNode *domain = builder.createAnonymousAliasScopeDomain();
  for (Object &object : make_second_range(objects))
    object.scope = builder.createAnonymousAliasScope(domain);
  for (const auto &[base, object] : objects) {
    SmallVector<Metadata *> apart;
    // If both base pointers vary in the nest, LLVM's answer holds only within one iteration.
    for (const auto &[otherBase, other] : objects)
      if ((nest.isLoopInvariant(base) || nest.isLoopInvariant(otherBase)) &&
          aliases.isNoAlias(base, otherBase))
        apart.push_back(other.scope);
    if (apart.empty())
      continue;
    for (Instruction *access : object.accesses) {
      const auto extend = [&](unsigned kind, ArrayRef<Metadata *> scopes) {
        access->setMetadata(kind,
                            MDNode::concatenate(access->getMetadata(kind), MDNode::get(context, scopes)));
      };
      extend(LLVMContext::MD_alias_scope, {object.scope});
      extend(LLVMContext::MD_noalias, apart);
    }
  }
}

} // namespace

Boundary boundaryOf(const Loop &nest) {
  Boundary boundary;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      for (Value *operand : instruction.operand_values())
        take(operand, 0, nest, boundary);
  return boundary;
}

void copyCodeAttributes(const Function &from, Function &to) {
  for (const Attribute attribute : from.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() ||
        is_contained({Attribute::OptimizeForSize, Attribute::MinSize, Attribute::MustProgress,
                      Attribute::UWTable, Attribute::StrictFP},
                     attribute.getKindAsEnum()))
      to.addFnAttr(attribute);
}

SmallVector<BasicBlock *> Outliner::exitsOf(const Loop &nest) {
  SmallVector<BasicBlock *> exits;
  nest.getUniqueExitBlocks(exits);
  erase_if(exits, std::mem_fn(&BasicBlock::isEHPad));
  return exits;
}

void Outliner::run(BasicBlock &preheader, FunctionAnalysisManager &analyses, ExitWriter writeExit) {
  Function &owner = *nest_.getHeader()->getParent();
  copyCodeAttributes(owner, function_);
  function_.addFnAttr(Attribute::NoInline);
  for (const auto &[parameter, argument] : zip(boundary_.parameters, function_.args())) {
    copies_[parameter] = &argument;
    function_.addParamAttrs(
        argument.getArgNo(),
        AttrBuilder(owner.getContext(),
                    factsOf(*parameter, boundary_, analyses.getResult<ScalarEvolutionAnalysis>(owner),
                            owner.getDataLayout())));
    if (const std::optional<std::int64_t> offset =
            argument.getType()->isPointerTy()
                ? readableOffsetOf(*parameter, nest_, analyses.getResult<DominatorTreeAnalysis>(owner))
                : std::nullopt)
      argument.addAttr(Attribute::get(owner.getContext(), readableAttribute, std::to_string(*offset)));
  }
  copies_[nest_.getLoopPreheader()] = &preheader;
  IRBuilder<> ir(&preheader);
  ir.CreateBr(nest_.getHeader());
  for (Instruction *instruction : reverse(boundary_.recomputed)) {
    copies_[instruction] = instruction->clone();
    cast<Instruction>(copies_[instruction])->insertBefore(function_.getEntryBlock().begin());
  }
  for (BasicBlock *block : nest_.blocks()) {
    BasicBlock *copy = CloneBasicBlock(block, copies_, "", &function_);
    copies_[block] = copy;
    if (auto *invoke = dyn_cast<InvokeInst>(copy->getTerminator())) {
      CallInst *call = createCallMatchingInvoke(invoke);
      call->insertBefore(invoke->getIterator());
      invoke->replaceAllUsesWith(call);
      BranchInst::Create(invoke->getNormalDest(), invoke->getIterator());
      invoke->eraseFromParent();
    }
  }
  for (const auto &[number, exit] : enumerate(exitsOf(nest_))) {
    ir.SetInsertPoint(BasicBlock::Create(owner.getContext(), "", &function_));
    copies_[exit] = ir.GetInsertBlock();
    for (const PHINode &phi : exit->phis())
      ir.Insert(phi.clone());
    writeExit(ir, *exit, number);
  }
  const RemapFlags flags = RF_IgnoreMissingLocals |
                           (function_.getParent() == owner.getParent() ? RF_NoModuleLevelChanges : RF_None);
  for (Instruction &instruction : instructions(function_)) {
    instruction.dropDbgRecords();
    instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    RemapInstruction(&instruction, copies_, flags);
  }
  copyAliasFacts(nest_, analyses.getResult<AAManager>(owner), copies_);
}

} // namespace looptune
