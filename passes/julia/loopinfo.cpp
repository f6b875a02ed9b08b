#include "passes/julia/loopinfo.h"

#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"
#include "passes/model/data_flow.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral markerName = "julia.loopinfo_marker";

void moveMarkers(Function &function, const LoopInfo &loops) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || call->getCalledOperand()->getName() != markerName || !call->use_empty())
      continue;
    Loop *loop = loops.getLoopFor(call->getParent());
    if (!loop)
      function.getContext().diagnose(DiagnosticInfoGenericWithLoc(
          "looptune: in " + function.getName() + ", loopinfo that is in no loop is dropped", function,
          call->getDebugLoc(), DS_Warning));
    else if (const MDNode *info = call->getMetadata("julia.loopinfo"))
      for (Metadata *node : info->operands())
        addProperty(*loop, node);
    call->eraseFromParent();
  }
}

/// Whether the cycle is a chain of sums, or of products, whose partial results the loop uses nowhere else.
bool isReduction(const PHINode &phi, const Instructions &cycle, const Loop &loop) {
  bool sums = false;
  bool products = false;
  for (const Instruction *step : cycle) {
    const auto isOnChain = [&](const Value *value) { return value == &phi || is_contained(cycle, value); };
    const unsigned opcode = step->getOpcode();
    sums |= opcode == Instruction::FAdd || opcode == Instruction::FSub;
    products |= opcode == Instruction::FMul;
    const bool arithmetic = is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul}, opcode);
    if (arithmetic ? count_if(step->operand_values(), isOnChain) != 1 ||
                         (opcode == Instruction::FSub && !isOnChain(step->getOperand(0)))
                   : !isa<PHINode, SelectInst>(step))
      return false;
    if (any_of(step->users(),
               [&](const User *user) { return loop.contains(cast<Instruction>(user)) && !isOnChain(user); }))
      return false;
  }
  return sums != products;
}

void relaxReductions(const Loop &loop) {
  for (PHINode &phi : loop.getHeader()->phis()) {
    Instructions cycle = phi.getType()->isFPOrFPVectorTy() ? cycleOf(phi, loop) : Instructions();
    cycle.insert(&phi);
    if (!isReduction(phi, cycle, loop))
      continue;
    for (Instruction *step : cycle)
      if (isa<BinaryOperator>(step)) {
        step->setHasAllowReassoc(true);
        step->setHasAllowContract(true);
      }
  }
}

} // namespace

void lowerLoopinfo(Function &function) {
  if (function.isDeclaration())
    return;
  const LoopInfo loops{DominatorTree(function)};
  moveMarkers(function, loops);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    bool simd = false;
    bool ivdep = false;
    removeProperties(*loop, [&](std::string_view key) {
      simd |= key == juliaSimdKey;
      ivdep |= key == juliaIvdepKey;
      return key == juliaSimdKey || key == juliaIvdepKey;
    });
    if (simd)
      relaxReductions(*loop);
    if (ivdep)
      addProperty(*loop, MDNode::get(function.getContext(),
                                     {MDString::get(function.getContext(), ivdepKey), groupAccesses(*loop)}));
  }
}

} // namespace looptune
