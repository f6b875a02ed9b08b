#include "passes/julia/idioms.h"

#include "passes/ir/catalog.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// Whether `end` is reached only by way of the load, with nothing written in between.
bool staysValidUntil(const LoadInst &load, const BasicBlock &end) {
  SetVector<const BasicBlock *> between;
  between.insert(&end);
  for (std::size_t next = 0; next < between.size(); ++next) {
    const BasicBlock &block = *between[next];
    const bool holdsLoad = &block == load.getParent();
    if (std::any_of(holdsLoad ? load.getIterator() : block.begin(), block.end(),
                    std::mem_fn(&Instruction::mayWriteToMemory)))
      return false;
    if (!holdsLoad)
      between.insert_range(predecessors(&block));
  }
  return true;
}

/// Replaces a phi of loads by a load from a phi of their addresses.
void sinkLoads(PHINode &phi) {
  SmallVector<LoadInst *> loads;
  for (const auto &[value, from] : zip(phi.incoming_values(), phi.blocks())) {
    auto *load = dyn_cast<LoadInst>(value);
    if (!load || !load->isSimple() || !load->hasOneUse() || !staysValidUntil(*load, *from))
      return;
    loads.push_back(load);
  }
  IRBuilder<> ir(&phi);
  PHINode *address = ir.CreatePHI(ir.getPtrTy(), loads.size());
  ir.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  LoadInst *sunk = ir.CreateAlignedLoad(phi.getType(), address, loads[0]->getAlign());
  sunk->setAAMetadata(loads[0]->getAAMetadata());
  for (const auto &[load, from] : zip(loads, phi.blocks())) {
    address->addIncoming(load->getPointerOperand(), from);
    sunk->setAlignment(std::min(sunk->getAlign(), load->getAlign()));
    sunk->setAAMetadata(sunk->getAAMetadata().merge(load->getAAMetadata()));
  }
  phi.replaceAllUsesWith(sunk);
  phi.eraseFromParent();
  for (LoadInst *load : loads)
    load->eraseFromParent();
}

/// Moves the arithmetic on indices from behind the loop's last tests to before them.
void endWithTest(const Loop &loop) {
  // More than this is the body of a `while`, and no call of `iterate`.
  constexpr std::size_t mostSteps = 12;
  for (BasicBlock *block = loop.getLoopLatch(); block && block != loop.getHeader();) {
    BasicBlock *test = block->getSinglePredecessor();
    const auto steps = to_vector(make_pointer_range(drop_end(*block)));
    if (!test || !loop.isLoopExiting(test) || steps.size() > mostSteps ||
        !all_of(steps, [](const Instruction *each) {
          return each->getType()->isIntOrPtrTy() && !each->mayReadFromMemory() &&
                 isSafeToSpeculativelyExecute(each);
        }))
      return;
    for (Instruction *step : steps) {
      step->dropPoisonGeneratingAnnotations();
      step->moveBefore(test->getTerminator()->getIterator());
    }
    block = test;
  }
}

/// Whether the value is a NaN or has no sign. The values in `assumed` are taken to be so, which proves it by
/// induction for one that a loop carries.
bool hasNoSign(Value *value, SmallPtrSetImpl<Value *> &assumed) {
  if (const auto *constant = dyn_cast<ConstantFP>(value))
    return !constant->isNegative();
  auto *made = dyn_cast<Instruction>(value);
  if (!made || (isa<FPMathOperator>(made) && made->hasNoSignedZeros()))
    return false;
  if (!assumed.insert(made).second)
    return true;
  const auto holds = [&](Value *each) { return hasNoSign(each, assumed); };
  Value *left = nullptr;
  Value *right = nullptr;
  Value *addend = nullptr;
  if (match(made, m_FMul(m_Value(left), m_Value(right))) ||
      match(made, m_Intrinsic<Intrinsic::fma>(m_Value(left), m_Value(right), m_Value(addend))))
    return (left == right || (holds(left) && holds(right))) && (!addend || holds(addend));
  if (match(made, m_FAdd(m_Value(left), m_Value(right))) ||
      match(made, m_FDiv(m_Value(left), m_Value(right))) ||
      match(made, m_Select(m_Value(), m_Value(left), m_Value(right))) ||
      match(made, m_Intrinsic<Intrinsic::minimum>(m_Value(left), m_Value(right))) ||
      match(made, m_Intrinsic<Intrinsic::maximum>(m_Value(left), m_Value(right))))
    return holds(left) && holds(right);
  if (isa<PHINode, FPExtInst, FPTruncInst>(made))
    return all_of(made->operand_values(), holds);
  if (match(made, m_Sqrt(m_Value(left))))
    return holds(left);
  return isa<UIToFPInst>(made) || match(made, m_FAbs(m_Value()));
}

} // namespace

void loadInOwnIteration(Function &function) {
  forEachLoop(function, [](Loop &loop) {
    for (PHINode *phi : to_vector(make_pointer_range(loop.getHeader()->phis())))
      sinkLoads(*phi);
    endWithTest(loop);
  });
}

void dropTestsOfSign(Function &function) {
  for (Instruction &each : instructions(function)) {
    CmpPredicate relation;
    Value *number = nullptr;
    if (SmallPtrSet<Value *, 16> assumed; match(&each, m_FCmp(relation, m_Value(number), m_AnyZeroFP())) &&
                                          (relation == CmpInst::FCMP_OLT || relation == CmpInst::FCMP_UGE) &&
                                          hasNoSign(number, assumed))
      each.replaceAllUsesWith(ConstantInt::getBool(each.getType(), relation == CmpInst::FCMP_UGE));
  }
}

} // namespace looptune
