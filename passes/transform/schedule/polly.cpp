#include "passes/transform/schedule/polly.h"

#include "passes/calls/calls.h"
#include "support/limits.h"
#include "support/process.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>

#include <mutex>

/// Null where LLVM was built without Polly.
[[gnu::weak]] llvm::PassPluginLibraryInfo getPollyPluginInfo();

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// Polly's pass takes no parameters for these. The first would reorder sums. The second takes half a minute
/// to compile a matrix product, and puts megabytes on the stack.
constexpr std::array switchedOff{"polly-dependences-use-reductions", "polly-pattern-matching-based-opts"};

/// LLVM's options are global, and a linker optimises on several threads.
std::mutex optionsMutex;

/// Polly computes its bounds in 64 bits, and does not test for overflow.
bool hasHugePart(const SCEV *bound, const Loop &nest, ScalarEvolution &evolution) {
  constexpr unsigned mostBits = 34;
  if (bound->getExpressionSize() > mostTermsInAddress)
    return true;
  // Polly does not look inside an unsigned minimum.
  if (isa<SCEVUnknown, SCEVConstant, SCEVUMinExpr>(bound) && evolution.isLoopInvariant(bound, &nest)) {
    // A guard's tests freeze a bound, which hides its range.
    if (Value *frozen = nullptr;
        isa<SCEVUnknown>(bound) && match(cast<SCEVUnknown>(bound)->getValue(), m_Freeze(m_Value(frozen))))
      bound = evolution.getSCEV(frozen);
    return evolution.getSignedRange(bound).getMinSignedBits() > mostBits;
  }
  return any_of(bound->operands(), [&](const SCEV *part) { return hasHugePart(part, nest, evolution); });
}

Obstacle obstacleIn(Instruction &instruction, bool isLoopTest, const Loop &nest, ScalarEvolution &evolution) {
  // Polly's alias scopes would be taken to hold from one choice of arrays to the next.
  if (Value *pointer = getLoadStorePointerOperand(&instruction)) {
    const SCEV *address = evolution.getSCEV(pointer);
    if (!evolution.isLoopInvariant(evolution.getPointerBase(address), &nest))
      return cause::arraysChange;
    if (address->getExpressionSize() > mostTermsInAddress)
      return cause::longSubscripts;
    // `a[(j * 41 + i) & 63]` has taken it 20 s.
    return refuseIf(SCEVExprContains(address,
                                     [&](const SCEV *part) {
                                       const bool isNarrow =
                                           isa<SCEVAddRecExpr>(part) &&
                                           evolution.getTypeSizeInBits(part->getType()) < 32;
                                       return (isNarrow || isa<SCEVUDivExpr, SCEVTruncateExpr>(part)) &&
                                              !evolution.isLoopInvariant(part, &nest);
                                     }),
                    cause::wrappingSubscripts);
  }
  if (!isa<ICmpInst>(instruction) || !evolution.isSCEVable(instruction.getOperand(0)->getType()))
    return {};
  for (Value *operand : instruction.operand_values()) {
    // Two such conditions have taken Polly a quarter of a minute.
    if (!isLoopTest && evolution.containsAddRecurrence(evolution.getSCEV(operand)))
      return cause::branchesOnIndices;
    if (hasHugePart(evolution.getSCEV(operand), nest, evolution))
      return cause::wideBound;
  }
  return {};
}

} // namespace

Obstacle obstacleToPolly(const Loop &nest, FunctionAnalysisManager &analyses) {
  const std::scoped_lock lock(optionsMutex);
  const auto &options = cl::getRegisteredOptions();
  if (!getPollyPluginInfo || !all_of(switchedOff, [&](StringRef name) { return options.contains(name); }))
    return cause::noPolly;
  if (any_of(options, [](const auto &each) {
        return each.first.starts_with("polly") && each.second->getNumOccurrences() > 0;
      }))
    return cause::pollyOptions;
  std::size_t size = 0;
  for (const BasicBlock *block : nest.blocks())
    size += block->size();
  if (size > mostInstructionsForPolly || nest.getLoopsInPreorder().size() > mostLoopsForPolly)
    return cause::tooLargeForPolly;
  if (nest.isInnermost())
    return cause::noInnerLoop;
  if (hasAssertion(nest))
    return cause::assertion;
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(*nest.getHeader()->getParent());
  SmallPtrSet<const Value *, 16> loopTests;
  for (const Loop *loop : nest.getLoopsInPreorder()) {
    loopTests.insert({loop->getLatchCmpInst(),
                      loop->getLoopGuardBranch() ? loop->getLoopGuardBranch()->getCondition() : nullptr});
    // A shortened loop has two bounds.
    Value *own = nullptr;
    Value *limit = nullptr;
    if (match(loop->getLoopLatch()->getTerminator()->getOperand(0),
              m_LogicalOp(m_Value(own), m_Value(limit))))
      loopTests.insert({own, limit});
  }
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      if (Obstacle obstacle = obstacleIn(instruction, loopTests.contains(&instruction), nest, evolution))
        return obstacle;
  return {};
}

bool reschedule(Function &copy, FunctionAnalysisManager &analyses, bool mayFork) {
  const auto countLoops = [&] { return analyses.getResult<LoopAnalysis>(copy).getLoopsInPreorder().size(); };
  const std::size_t before = countLoops();
  // Polly is known to draw wrong conclusions from these.
  for (Instruction &instruction : make_early_inc_range(instructions(copy)))
    if (isa<AssumeInst>(instruction))
      instruction.eraseFromParent();
  analyses.invalidate(copy, PreservedAnalyses::none());
  const std::scoped_lock lock(optionsMutex);
  for (const char *name : switchedOff)
    cl::getRegisteredOptions()[name]->addOccurrence(0, name, "false");
  // Polly enters its passes' names there.
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(nullptr, PipelineTuningOptions(), std::nullopt, &callbacks);
  getPollyPluginInfo().RegisterPassBuilderCallbacks(builder);
  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, "polly"));
  const auto run = [&] { passes.run(copy, analyses); };
  // isl aborts on some plain nests.
  if (!mayFork || survivesInFork(run))
    run();
  for (const char *name : switchedOff)
    cl::getRegisteredOptions()[name]->reset();
  analyses.invalidate(copy, PreservedAnalyses::none());
  // Polly keeps the old nest, for when its own tests fail.
  return countLoops() > before;
}

} // namespace looptune
