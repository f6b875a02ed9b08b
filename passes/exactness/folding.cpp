#include "passes/exactness/folding.h"

#include "passes/calls/resolver.h"
#include "passes/exactness/loop_shapes.h"
#include "passes/exactness/open_choices.h"
#include "passes/hint/settings.h"
#include "passes/ir/metadata.h"
#include "passes/model/float_order.h"
#include "support/llvm_release.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the instruction is a multiplication that may be fused with an addition, which skips a rounding.
bool mayRoundOnce(const Instruction &instruction) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (intrinsic ? intrinsic->getIntrinsicID() != Intrinsic::fmuladd
                : instruction.getOpcode() != Instruction::FMul || !instruction.hasAllowContract())
    return false;
  return none_of(ArrayRef{instruction.getOperand(0), instruction.getOperand(1)}, [](const Value *factor) {
    const auto *constant = dyn_cast<ConstantFP>(factor);
    return constant && constant->getValue().getExactLog2Abs() == 0;
  });
}

bool mayFold(const Instruction &instruction, const KnownValues &values, const KnownValues &factors) {
  if (mayRoundOnce(instruction))
    return factors.isKnown(instruction.getOperand(0)) && factors.isKnown(instruction.getOperand(1));
  if (mayFoldToOtherZero(instruction))
    return values.isKnown(instruction.getOperand(0)) && values.isKnown(instruction.getOperand(1));
  // One constant argument is enough for LLVM to turn `pow` into a multiplication.
  return resolveCall(instruction).foldsInexactly &&
         any_of(cast<CallBase>(instruction).args(),
                [&](const Value *argument) { return !isa<Constant>(argument) && values.isKnown(argument); });
}

/// Whether the function has an operation that constant folding may round differently from the CPU.
bool hasFoldSensitiveOperation(const Function &function) {
  return any_of(instructions(function), [](const Instruction &each) {
    return mayRoundOnce(each) || resolveCall(each).foldsInexactly || mayFoldToOtherZero(each);
  });
}

bool mayFoldIn(const Function &function, const KnownValues &values) {
  return any_of(instructions(function),
                [&](const Instruction &each) { return mayFold(each, values, values); });
}

/// Whether the instruction's result depends on whether its loop is vectorised, or the instruction carries a
/// source pragma that lets its loop's sums be reordered.
bool isFreeToReorder(const Instruction &instruction, const TargetLibraryInfo *library) {
  MDNode *id = instruction.getMetadata(LLVMContext::MD_loop);
  return isRelaxed(instruction) || hasVectorVariant(instruction, library) ||
         (id && !findOptionMDForLoopID(id, lockedKey) && mayNeed(readHint(id), Safety::Reassoc) &&
          any_of(instructions(*instruction.getFunction()), [](const Instruction &each) {
            return isa<PHINode>(each) && each.getType()->isFloatingPointTy();
          }));
}

/// The integers that a guard could test before the nest: those that it takes, and those that it reloads.
std::vector<const Value *> invariantIntegersOf(const Loop &nest) {
  std::vector<const Value *> integers;
  for (const BasicBlock *block : nest.blocks())
    for (const Instruction &each : *block)
      copy_if(each.operand_values(), std::back_inserter(integers), [&](const Value *operand) {
        const auto *load = dyn_cast<LoadInst>(operand);
        return operand->getType()->isIntegerTy() && !isa<Constant>(operand) &&
               (nest.isLoopInvariant(operand) ||
                (load && load->getPointerOperand()->stripInBoundsConstantOffsets() ==
                             getUnderlyingObject(load->getPointerOperand())));
      });
  return integers;
}

/// What may become constant in the function once the loops have taken their shapes. `judged` is the loop that
/// the answer is for.
KnownValues valuesWith(LoopShapes &shapes, const Loop &judged, const std::vector<const Value *> &guarded) {
  const auto resolves = [&shapes](const PHINode &phi) {
    Loop *around = shapes.loopOf(phi.getParent());
    return !around || around->getHeader() != phi.getParent() || shapes.splitsOffIterations(*around);
  };
  const auto forwards = [&shapes, header = judged.getHeader()](const Instruction &store) {
    const Loop *around = shapes.loopOf(store.getParent());
    return !around || around->contains(header) ||
           (shapes.isShort(*around) && shapes.fillsFewPlaces(store, *header));
  };
  const auto reaches = [&shapes](const Instruction &store, const LoadInst &load) {
    return shapes.readsFewPlaces(load, store);
  };
  return {
      {judged.getHeader()->getParent()},
      {.inlines = false, .guarded = guarded, .resolves = resolves, .forwards = forwards, .reaches = reaches}};
}

/// Those of the products that may fold, as seen from any loop of the nest.
SmallPtrSet<const Instruction *, 8> foldingAmong(ArrayRef<Instruction *> products, const Loop &nest,
                                                 LoopShapes &shapes,
                                                 const std::vector<const Value *> &guarded) {
  SmallPtrSet<const Instruction *, 8> folding;
  for (const Loop *loop : nest.getLoopsInPreorder()) {
    const KnownValues values = valuesWith(shapes, *loop, guarded);
    const KnownValues factors = values.otherThanZero();
    folding.insert_range(make_filter_range(
        products, [&](const Instruction *each) { return mayFold(*each, values, factors); }));
  }
  return folding;
}

/// The loop's instructions, and every instruction that their known values flow into.
SetVector<const Instruction *> reachOf(const Loop &loop, const KnownValues &values) {
  SetVector<const Instruction *> reached;
  for (const BasicBlock *block : loop.blocks())
    reached.insert_range(make_pointer_range(*block));
  SmallPtrSet<const Value *, 8> written;
  SmallPtrSet<const BasicBlock *, 8> passed;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Instruction &each = *reached[next];
    if (values.isKnown(&each))
      for (const User *user : each.users())
        reached.insert(cast<Instruction>(user));
    // A branch that is decided takes away the other inputs of all that follows it.
    if (isa<BranchInst, SwitchInst>(each) && each.getNumSuccessors() > 1 && !loop.contains(&each))
      for (const BasicBlock *block : depth_first(each.getParent()))
        if (passed.insert(block).second)
          reached.insert_range(make_filter_range(make_pointer_range(*block), IsaPred<PHINode, StoreInst>));
    // Once each of its stores has a known place, a local array falls apart into registers.
    const auto *store = dyn_cast<StoreInst>(&each);
    if (!store || !(values.isKnown(store->getValueOperand()) ||
                    (values.isKnown(store->getPointerOperand()) &&
                     isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand(), 0)))))
      continue;
    if (const Value *object = getUnderlyingObject(store->getPointerOperand(), 0);
        written.insert(object).second)
      for (const Instruction &other : instructions(*store->getFunction()))
        if (isa<LoadInst>(other) && getUnderlyingObject(other.getOperand(0), 0) == object)
          reached.insert(&other);
  }
  return reached;
}

} // namespace

SetVector<const Function *> neighboursOf(const Function &function) {
  const auto mayBeInlined = [&](const Function &each) {
    return !each.isDeclaration() &&
           (each.getInstructionCount() <= release::limit::inlinedInstructions ||
            each.hasFnAttribute(Attribute::AlwaysInline) || (each.hasLocalLinkage() && each.hasOneUse()));
  };
  SetVector<const Function *> found;
  found.insert(&function);
  for (std::size_t next = 0; next < found.size(); ++next)
    if (next == 0 || mayBeInlined(*found[next]))
      for (const User *user : found[next]->users())
        if (const auto *use = dyn_cast<Instruction>(user))
          found.insert(use->getFunction());
  for (std::size_t next = 0; next < found.size(); ++next)
    for (const Instruction &instruction : instructions(*found[next]))
      for (const Value *operand : instruction.operand_values())
        if (const auto *callee = dyn_cast<Function>(operand);
            callee && !found.contains(callee) && mayBeInlined(*callee))
          found.insert(callee);
  return found;
}

bool EarlyFolding::dependsOn(const Function &function, const TargetLibraryInfo *library) {
  const SetVector<const Function *> neighbours = neighboursOf(function);
  const bool mixesCpus = !all_equal(map_range(neighbours, [](const Function *each) {
    return std::pair(each->getFnAttribute("target-cpu"), each->getFnAttribute("target-features"));
  }));
  return any_of(neighbours, [&](const Function *each) {
    return happensIn(*each) || (mixesCpus && hasFoldSensitiveOperation(*each)) ||
           any_of(instructions(*each), [&](const Instruction &one) {
             return isFreeToReorder(one, library) || mayTie(one) || isFusibleProduct(&one);
           });
  });
}

bool EarlyFolding::happensIn(const Function &function) {
  if (!hasFoldSensitiveOperation(function))
    return false;
  if (!values_)
    values_.emplace(to_vector(make_pointer_range(module_)), KnownValues::Future{.links = links_});
  return mayFoldIn(function, *values_);
}

bool foldsByShape(Loop &loop, const FoldingTerms &terms) {
  Function &function = *loop.getHeader()->getParent();
  if (!hasFoldSensitiveOperation(function) && loop.isOutermost())
    return false;
  LoopShapes shapes(function);
  // The linker runs the whole pipeline again, so LLVM's limits for one run say nothing then.
  terms.links ? shapes.forceAll() : shapes.force(loop);
  for (const BasicBlock *header : terms.bounded)
    shapes.bound(*shapes.loopOf(header));
  const KnownValues values =
      valuesWith(shapes, loop, terms.guardsValues ? invariantIntegersOf(loop) : std::vector<const Value *>());
  // Once a loop is unrolled away, the one around it is unrolled or vectorised in its place.
  const Loop *changed = shapes.loopOf(loop.getHeader());
  while (changed->getParentLoop() && shapes.isShort(*changed))
    changed = changed->getParentLoop();
  // A product with zero needs no rounding.
  const KnownValues factors = values.otherThanZero();
  return any_of(reachOf(*changed, values), [&](const Instruction *each) {
    if (terms.onlyAfter && loop.contains(each))
      return false;
    return (mayFold(*each, values, factors) && !is_contained(terms.pinned, each)) ||
           (changed->contains(each) && !loop.contains(each) && isFreeToReorder(*each, terms.library));
  });
}

std::vector<Instruction *> productsToPin(Loop &nest, bool guardsValues) {
  std::vector<Instruction *> products;
  for (BasicBlock &block : *nest.getHeader()->getParent())
    copy_if(make_pointer_range(block), std::back_inserter(products), [](const Instruction *each) {
      const Type *type = each->getType()->getScalarType();
      return isa<IntrinsicInst>(each) && mayRoundOnce(*each) && !each->getFastMathFlags().any() &&
             (type->isFloatTy() || type->isDoubleTy());
    });
  if (products.empty())
    return {};
  LoopShapes plain(*nest.getHeader()->getParent());
  LoopShapes hinted(*nest.getHeader()->getParent());
  hinted.force(nest);
  for (const Loop *loop : nest.getLoopsInPreorder())
    hinted.bound(*hinted.loopOf(loop->getHeader()));
  const auto guarded = guardsValues ? invariantIntegersOf(nest) : std::vector<const Value *>();
  erase_if(products, [atRisk = foldingAmong(products, nest, hinted, guarded)](const Instruction *each) {
    return !atRisk.contains(each);
  });
  if (!products.empty())
    erase_if(products, [unasked = foldingAmong(products, nest, plain, {})](const Instruction *each) {
      return unasked.contains(each);
    });
  return products;
}

bool foldsWhenInlined(const Function &function, const Function &callee, const KnownValues::Future &plain) {
  // The linker may keep another file's copy of an inline function, and that may fuse where this one does not.
  if (hasFoldSensitiveOperation(callee) && !callee.isDefinitionExact())
    return true;
  const KnownValues before({&function}, plain);
  const KnownValues after({&function, &callee}, {.links = plain.links, .target = &callee});
  const KnownValues factorsBefore = before.otherThanZero();
  const KnownValues factorsAfter = after.otherThanZero();
  return any_of(instructions(callee),
                [&](const Instruction &each) { return mayFold(each, after, factorsAfter); }) ||
         any_of(instructions(function), [&](const Instruction &each) {
           return mayFold(each, after, factorsAfter) && !mayFold(each, before, factorsBefore);
         });
}

} // namespace looptune
