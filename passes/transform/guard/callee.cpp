// A call may do anything, so its nest can have no other guard unless the copy has the function's body
// instead. Of a call through a pointer that is known before the nest, one test shows which function that is.
#include "passes/calls/calls.h"
#include "passes/calls/section_copy.h"
#include "passes/exactness/alias_tags.h"
#include "passes/exactness/folding.h"
#include "passes/exactness/open_choices.h"
#include "passes/model/float_order.h"
#include "passes/transform/guard/steps.h"
#include "passes/transform/region/canonical.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

std::vector<CallBase *> pointerCallsIn(const Loop &nest) {
  std::vector<CallBase *> calls;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      if (callsThroughPointer(instruction))
        calls.push_back(cast<CallBase>(&instruction));
  return calls;
}

StringRef targetOf(const CallBase &call) {
  return call.getFnAttr(dispatcherAttribute).getValueAsString();
}

/// The address with which a dispatcher compares its pointer.
Constant *addressIn(Function &dispatcher) {
  for (Instruction &instruction : instructions(dispatcher))
    if (isa<ICmpInst>(instruction) && instruction.getOperand(0) == dispatcher.getArg(0))
      return dyn_cast<GlobalValue>(instruction.getOperand(1));
  return nullptr;
}

Obstacle obstacleToInlining(Function &callee, const CallInst &call, const TargetLibraryInfo &library) {
  constexpr unsigned mostInstructions = 300;
  const Function &caller = *call.getFunction();
  if (callee.getFunctionType() != call.getFunctionType() ||
      callee.getCallingConv() != call.getCallingConv() || callee.getInstructionCount() > mostInstructions ||
      callee.hasOptNone() || any_of(callee, std::mem_fn(&BasicBlock::isEHPad)) ||
      !isInlineViable(callee).isSuccess())
    return cause::calleeNotInlined;
  if (!AttributeFuncs::areInlineCompatible(caller, callee) || callee.hasFnAttribute(Attribute::StrictFP) ||
      any_of(std::array{"target-cpu", "target-features"},
             [&](const char *name) { return caller.getFnAttribute(name) != callee.getFnAttribute(name); }))
    return cause::calleeFlags;
  constexpr const char *widest = "min-legal-vector-width";
  if (callee.getFnAttributeAsParsedInteger(widest) > caller.getFnAttributeAsParsedInteger(widest))
    return cause::calleeVectors;
  for (Instruction &each : instructions(callee)) {
    // Once inlined, a product could be fused with its caller's sum.
    if (isRelaxed(each) || (isa<FPMathOperator>(each) && each.hasAllowContract()) || mayTie(each) ||
        hasVectorVariant(each, &library))
      return cause::calleeRounding;
    const auto *inner = dyn_cast<CallBase>(&each);
    // These tell a function what the compiler knows of its arguments, and that is more once it is inlined.
    if (inner && is_contained({Intrinsic::objectsize, Intrinsic::is_constant}, inner->getIntrinsicID()))
      return cause::annotation;
    if (inner && !isa<UnreachableInst>(each.getParent()->getTerminator()))
      if (Obstacle obstacle = NestCopy::obstacleIn(*inner, library))
        return obstacle;
  }
  return {};
}

/// Returns the direct call that takes the place of one through a pointer, which is known to hold `address`.
CallInst *resolve(CallInst &call, Constant &address) {
  if (call.isIndirectCall()) {
    call.setCalledOperand(&address);
    return &call;
  }
  call.setArgOperand(0, &address);
  InlineFunctionInfo info;
  return InlineFunction(call, info).isSuccess() && info.InlinedCallSites.size() == 1
             ? dyn_cast<CallInst>(info.InlinedCallSites[0])
             : nullptr;
}

/// `plain` is what can still happen to the original.
Obstacle inlineCall(const NestCopy &copy, CallInst &call, const TargetLibraryInfo &library,
                    const KnownValues::Future &plain) {
  if (Obstacle obstacle = obstacleToInlining(*call.getCalledFunction(), call, library))
    return obstacle;
  if (foldsWhenInlined(*copy.original().getHeader()->getParent(), *call.getCalledFunction(), plain))
    return cause::folding;
  // The inliner would fold constant arguments at once, before anyone had asked how that rounds.
  for (Use &argument : call.args())
    if (isa<Constant>(argument))
      argument.set(IRBuilder<>(&call).CreateFreeze(argument));
  InlineFunctionInfo info;
  return refuseIf(!InlineFunction(call, info).isSuccess(), cause::calleeNotInlined);
}

Obstacle adoptCallees(const NestCopy &copy) {
  canonicalise(copy.function(), copy.analyses());
  const LoopInfo &loops = copy.get<LoopAnalysis>();
  if (any_of(copy.original().getLoopsInPreorder(), [&](const Loop *loop) {
        return !loops.isLoopHeader(cast<BasicBlock>(copy.copyOf(loop->getHeader())));
      }))
    return cause::calleeNeverReturns;
  for (Instruction *access : accessesWithCalleesTags(copy.nest()))
    access->setMetadata(LLVMContext::MD_tbaa, nullptr);
  copy.forgetAnalyses();
  return NestCopy::obstacleIn(copy.nest(), copy.analyses());
}

} // namespace

std::string recordedCallee(const Loop &nest) {
  const std::vector<CallBase *> calls = pointerCallsIn(nest);
  const auto isLikeFirst = [&](const CallBase *call) { return targetOf(*call) == targetOf(*calls[0]); };
  return !calls.empty() && all_of(calls, isLikeFirst) ? targetOf(*calls[0]).str() : "";
}

Obstacle requireCallee(const NestCopy &copy, const std::string &name, bool links) {
  std::vector<std::pair<CallInst *, Constant *>> calls;
  IRBuilder<> ir(copy.endOf(NestCopy::Entry));
  for (CallBase *call : pointerCallsIn(copy.nest())) {
    Value *pointer = call->isIndirectCall() ? call->getCalledOperand() : call->getArgOperand(0);
    if (!copy.nest().isLoopInvariant(pointer))
      return cause::calleeChanges;
    Constant *address = nullptr;
    if (Function *named = copy.function().getParent()->getFunction(name); call->isIndirectCall())
      address = named && isKnownByAddress(*named) ? named : nullptr;
    else if (targetOf(*call) == name)
      address = addressIn(*call->getCalledFunction());
    if (!address)
      return Refusal(cause::calleeElsewhere, name);
    copy.require(NestCopy::Entry, ir.CreateICmpEQ(pointer, address));
    calls.emplace_back(cast<CallInst>(call), address);
  }
  const TargetLibraryInfo library = copy.get<TargetLibraryAnalysis>();
  for (const auto &[call, address] : calls) {
    CallInst *direct = resolve(*call, *address);
    // An indirect call of another type has no called function.
    if (!direct || !direct->getCalledFunction())
      return cause::calleeNotInlined;
    if (Obstacle obstacle = inlineCall(copy, *direct, library, {.links = links}))
      return obstacle;
  }
  return adoptCallees(copy);
}

Obstacle inlineCalls(const NestCopy &copy, bool links) {
  if (CallInst *assignment = sectionCopyIn(copy.nest())) {
    IRBuilder<> ir(copy.endOf(NestCopy::Entry));
    copy.require(NestCopy::Entry, spellOutSectionCopy(*assignment, ir));
    return adoptCallees(copy);
  }
  std::vector<CallInst *> calls;
  for (BasicBlock *block : copy.nest().blocks())
    for (Instruction &call : make_filter_range(*block, callsKnownFunction))
      calls.push_back(cast<CallInst>(&call));
  const TargetLibraryInfo library = copy.get<TargetLibraryAnalysis>();
  for (CallInst *call : calls)
    if (Obstacle obstacle = inlineCall(copy, *call, library, {.inlines = links, .links = links}))
      return obstacle;
  return adoptCallees(copy);
}

Obstacle obstacleInCalleesChecks(const NestCopy &copy) {
  Function &function = copy.function();
  SmallPtrSet<BasicBlock *, 16> reached;
  // A check that is ruled out is a branch on a constant.
  for (SmallVector<BasicBlock *> open{&function.getEntryBlock()}; !open.empty();) {
    BasicBlock *block = open.pop_back_val();
    if (!reached.insert(block).second)
      continue;
    const auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (const auto *known =
            branch && branch->isConditional() ? dyn_cast<ConstantInt>(branch->getCondition()) : nullptr)
      open.push_back(branch->getSuccessor(known->isOne() ? 0 : 1));
    else
      append_range(open, successors(block));
    for (Instruction &each : *block)
      if (isa<UnreachableInst>(block->getTerminator()) && isa<CallBase>(each) && &each != failureIn(*block))
        if (Obstacle obstacle = NestCopy::obstacleIn(cast<CallBase>(each), copy.get<TargetLibraryAnalysis>()))
          return obstacle;
  }
  return {};
}

} // namespace looptune
