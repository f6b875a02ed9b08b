#include "passes/transform/region/nest_copy.h"

#include "passes/calls/calls.h"
#include "passes/calls/resolver.h"
#include "passes/calls/section_copy.h"
#include "passes/exactness/alias_tags.h"
#include "passes/exactness/float_flags.h"
#include "passes/exactness/hidden_errno.h"
#include "passes/exactness/hint_safety.h"
#include "passes/model/readable.h"
#include "passes/source/symbols/symbol_name.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/lowering/lowering.h"
#include "passes/transform/region/pure_copy.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether a variable that is declared in the nest may be used outside it, as on the way out of a `break`.
/// The copy gets a variable of its own, so no parameter may point to the original's either.
bool mayOutlive(Value &variable, const Loop &nest, const Boundary &boundary) {
  SetVector<Value *> addresses;
  addresses.insert(&variable);
  for (std::size_t next = 0; next < addresses.size(); ++next)
    for (const Use &use : addresses[next]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      const bool accesses = isa<LoadInst, MemIntrinsic, ICmpInst>(user) ||
                            (isa<StoreInst>(user) && use.getOperandNo() == 1) ||
                            (isa<CallBase>(user) && cast<CallBase>(user)->isArgOperand(&use) &&
                             cast<CallBase>(user)->doesNotCapture(use.getOperandNo()));
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user))
        addresses.insert(user);
      else if (!user->isLifetimeStartOrEnd() && !(accesses && nest.contains(user)))
        return true;
    }
  return any_of(addresses, [&](Value *address) { return boundary.parameters.contains(address); });
}

constexpr Cause partedSincos{
    "parted-sincos",
    "it takes a sine and a cosine together under a condition, and a copy would take them apart"};

/// What keeps a conditional call from raising a flag would give the two different arguments.
bool mayPartSincos(const Loop &nest, const LoopInfo &loops, const DominatorTree &dominators) {
  return any_of(nest.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, [&](const Instruction &each) {
      return isHalfOfSincos(each) && (!dominators.dominates(block, loops.getLoopFor(block)->getLoopLatch()) ||
                                      any_of(each.users(), IsaPred<SelectInst>));
    });
  });
}

/// Lets each way out of an inlined copy go straight to its exit. No later pass threads jumps, and a choice
/// that stayed would be a large part of a short call.
void threadExits(SwitchInst &choice) {
  auto *number = dyn_cast<PHINode>(choice.getCondition());
  if (!number || &choice.getParent()->front() != number || number->getNextNode() != &choice)
    return;
  // The last way stays, since the original must remain a loop until its guards are done with.
  for (BasicBlock *from : SmallSetVector<BasicBlock *, 4>(from_range, number->blocks()))
    if (auto *known = dyn_cast<ConstantInt>(number->getIncomingValueForBlock(from));
        known && !choice.getParent()->getUniquePredecessor()) {
      from->getTerminator()->replaceSuccessorWith(choice.getParent(),
                                                  choice.findCaseValue(known)->getCaseSuccessor());
      number->removeIncomingValueIf([&](unsigned at) { return number->getIncomingBlock(at) == from; }, false);
    }
}

/// Where the nest starts. Code before it gets this location, so that a profile counts it as the nest's.
DebugLoc locationOf(const Loop &nest) {
  for (const Instruction &instruction : *nest.getHeader())
    if (instruction.getDebugLoc() && instruction.getDebugLoc().getLine() > 0)
      return instruction.getDebugLoc();
  DISubprogram *scope = nest.getHeader()->getParent()->getSubprogram();
  return scope ? DILocation::get(scope->getContext(), 0, 0, scope) : nullptr;
}

} // namespace

/// A callee that is not known might be inlined later, or have effects that no range describes.
Obstacle NestCopy::obstacleIn(const CallBase &call, const TargetLibraryInfo &library) {
  const Function *callee = call.getCalledFunction();
  LibFunc known{};
  const bool readsFrame =
      is_contained({Intrinsic::frameaddress, Intrinsic::returnaddress, Intrinsic::addressofreturnaddress},
                   call.getIntrinsicID());
  if (resolveCall(call).mendsComplexProduct)
    return {};
  if (isa<CallInst>(call) && callee && !readsFrame && !call.cannotDuplicate() && !call.isConvergent() &&
      (callee->isIntrinsic()
           ? isAssumeLikeIntrinsic(&call) || call.doesNotAccessMemory() || isa<MemIntrinsic>(call)
           : callee->isDeclaration() && library.getLibFunc(call, known) && call.willReturn() &&
                 call.getMemoryEffects().getWithoutLoc(IRMemLocation::ErrnoMem).doesNotAccessMemory()))
    return {};
  return callee && !callsThroughPointer(call) ? Refusal(cause::call, readableSymbol(callee->getName().str()))
                                              : cause::indirectCall;
}

Obstacle NestCopy::obstacleIn(Loop &nest, FunctionAnalysisManager &analyses, const Settings &guards) {
  constexpr std::size_t mostInstructions = 3000;
  Function &owner = *nest.getHeader()->getParent();
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(owner);
  const TargetLibraryInfo &library = analyses.getResult<TargetLibraryAnalysis>(owner);
  LoopBlocksRPO order(&nest);
  order.perform(&loops);
  if (containsIrreducibleCFG<const BasicBlock *>(order, loops))
    return cause::irreducible;
  for (const auto attribute :
       {Attribute::SanitizeAddress, Attribute::SanitizeHWAddress, Attribute::SanitizeMemory,
        Attribute::SanitizeThread, Attribute::SanitizeType, Attribute::StrictFP})
    if (owner.hasFnAttribute(attribute))
      return cause::sanitised;
  if (any_of(nest.getLoopsInPreorder(), [](const Loop *loop) { return !loop->isLoopSimplifyForm(); }))
    return cause::computedGoto;
  // A copy that escaped such a fault would also change a result.
  if (Obstacle fault = faultOfLlvmIn(nest))
    return fault;
  if (computesOnHalves(nest))
    return cause::halfFloats;
  if (discardsResults(nest))
    return cause::discardedResults;
  if (mayLoseStoreAtAbort(nest))
    return cause::lostStore;
  if (any_of(nest.blocks(), hidesErrno))
    return cause::hiddenErrno;
  if (mayPartSincos(nest, loops, analyses.getResult<DominatorTreeAnalysis>(owner)))
    return partedSincos;
  if (nest.hasNoExitBlocks())
    return cause::endless;
  std::size_t size = 0;
  for (const BasicBlock *block : nest.blocks()) {
    if (block->hasAddressTaken() || !isa<BranchInst, SwitchInst, InvokeInst>(block->getTerminator()))
      return cause::computedGoto;
    size += block->size();
    for (const Instruction &instruction : *block) {
      if (instruction.isVolatile() || instruction.isAtomic() || isa<AllocaInst, VAArgInst>(instruction))
        return cause::volatileAccess;
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && (guards.callee.empty() || !callsThroughPointer(*call)) &&
          !(guards.inlines && (callsKnownFunction(*call) || call == sectionCopyIn(nest))))
        if (Obstacle obstacle = obstacleIn(*call, library))
          return obstacle;
    }
  }
  if (size > mostInstructions)
    return cause::tooLargeToCopy;
  const Boundary boundary = boundaryOf(nest);
  const auto startsInNest = [&](const User *user) {
    return isa<LifetimeIntrinsic>(user) && nest.contains(cast<Instruction>(user));
  };
  if (any_of(boundary.recomputed,
             [&](Value *each) { return isa<AllocaInst>(each) && mayOutlive(*each, nest, boundary); }) ||
      any_of(boundary.parameters, [&](Value *each) { return any_of(each->users(), startsInNest); }))
    return cause::escapingArray;
  return {};
}

std::unique_ptr<NestCopy> NestCopy::of(Loop &nest, FunctionAnalysisManager &analyses) {
  std::unique_ptr<NestCopy> copy(new NestCopy(nest, analyses));
  copy->declare();
  copy->addBlocks();
  for (Instruction *access : accessesWithCalleesTags(nest))
    cast<Instruction>(copy->copyOf(access))->setMetadata(LLVMContext::MD_tbaa, nullptr);
  for (Instruction &each : instructions(copy->function()))
    if (resolveCall(each).mendsComplexProduct) {
      cast<CallInst>(each).setDoesNotAccessMemory();
      cast<CallInst>(each).addFnAttr(Attribute::WillReturn);
    }
  copy->declareScopes();
  copy->moveLocations();
  return copy;
}

NestCopy::~NestCopy() {
  copies_.clear();
  if (!function_->use_empty())
    return;
  analyses_.clear(*function_, function_->getName());
  function_->eraseFromParent();
}

void NestCopy::declare() {
  Function &owner = *original_.getHeader()->getParent();
  IRBuilder<> ir(owner.getContext());
  boundary_ = boundaryOf(original_);
  exits_ = Outliner::exitsOf(original_);
  for (BasicBlock *exit : exits_)
    for (PHINode &phi : exit->phis()) {
      results_.insert(&phi);
      for (Value *input : phi.incoming_values())
        if (auto *made = dyn_cast<Instruction>(input);
            made ? !original_.contains(made) && !boundary_.recomputed.contains(made) : isa<Argument>(input))
          boundary_.parameters.insert(input);
    }
  auto types = to_vector(map_range(boundary_.parameters, std::mem_fn(&Value::getType)));
  types.append(results_.size(), ir.getPtrTy());
  function_ =
      Function::Create(FunctionType::get(ir.getInt32Ty(), types, false), GlobalValue::InternalLinkage,
                       GlobalValue::dropLLVMManglingEscape(owner.getName()) + ".guarded", owner.getParent());
  function_->setCallingConv(CallingConv::Fast);
  for (const auto kind : {Attribute::NullPointerIsValid, Attribute::NoImplicitFloat, Attribute::NoRedZone,
                          Attribute::SpeculativeLoadHardening, Attribute::StackProtect,
                          Attribute::StackProtectReq, Attribute::StackProtectStrong})
    if (owner.hasFnAttribute(kind))
      function_->addFnAttr(kind);
  function_->setDoesNotThrow();
  function_->addFnAttr(copyAttribute);
}

void NestCopy::addBlocks() {
  IRBuilder<> ir(function_->getContext());
  const auto newBlock = [&] { return BasicBlock::Create(ir.getContext(), "", function_); };
  BasicBlock *block = newBlock();
  BasicBlock *failed = newBlock();
  ir.SetInsertPoint(failed);
  ir.CreateRet(ir.getInt32(0));
  ir.SetInsertPoint(block);
  ir.SetCurrentDebugLocation(locationOf(original_));
  for (BranchInst *&test : tests_) {
    block = newBlock();
    test = ir.CreateCondBr(ir.getTrue(), block, failed);
    ir.SetInsertPoint(block);
  }
  // Only a call that is going to be inlined can be an invoke here, and its target is then found not to throw.
  Outliner(original_, boundary_, *function_, copies_)
      .run(*block, analyses_, std::bind_front(&NestCopy::writeExit, this));
  block->getTerminator()->setDebugLoc(locationOf(original_));
  for (const auto &[parameter, argument] : zip(boundary_.parameters, function_->args()))
    if (mayBeFreedBefore(*parameter, original_))
      argument.removeAttr(Attribute::Dereferenceable);
}

void NestCopy::writeExit(IRBuilder<> &ir, BasicBlock &exit, unsigned number) const {
  if (const CallInst *failure = failureIn(exit)) {
    ir.Insert(failure->clone());
    ir.CreateUnreachable();
    return;
  }
  const auto copies = to_vector(make_pointer_range(*ir.GetInsertBlock()));
  for (const auto &[phi, copy] : zip(exit.phis(), copies))
    ir.CreateStore(
        copy, function_->getArg(boundary_.parameters.size() + (find(results_, &phi) - results_.begin())));
  ir.CreateRet(ir.getInt32(number + 1));
}

/// To a debugger or a profiler, the nest's function is inlined into the copy's.
void NestCopy::moveLocations() {
  const DISubprogram *source = original_.getHeader()->getParent()->getSubprogram();
  if (!source)
    return;
  LLVMContext &context = function_->getContext();
  DIBuilder builder(*function_->getParent(), false, source->getUnit());
  DISubprogram *own = builder.createFunction(
      source->getFile(), function_->getName(), "", source->getFile(), source->getLine(),
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), source->getLine(),
      DINode::FlagArtificial,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized | DISubprogram::SPFlagLocalToUnit);
  builder.finalizeSubprogram(own);
  function_->setSubprogram(own);
  DILocation *call = DILocation::getDistinct(context, source->getLine(), 0, own);
  DenseMap<const MDNode *, MDNode *> known;
  const auto moved = [&](Metadata *node) -> Metadata * {
    auto *old = dyn_cast_or_null<DILocation>(node);
    return old ? DILocation::get(context, old->getLine(), old->getColumn(), old->getScope(),
                                 DebugLoc::appendInlinedAt(old, call, context, known))
               : node;
  };
  for (Instruction &instruction : instructions(*function_)) {
    instruction.setDebugLoc(cast_or_null<DILocation>(moved(instruction.getDebugLoc().get())));
    updateLoopMetadataDebugLocations(instruction, moved);
  }
}

void NestCopy::declareScopes() const {
  Function &function = *function_;
  SetVector<Metadata *> scopes;
  for (const Instruction &instruction : instructions(function))
    if (const MDNode *list = instruction.getMetadata(LLVMContext::MD_alias_scope))
      scopes.insert_range(list->operands());
  for (const Instruction &instruction : instructions(function))
    if (const auto *declaration = dyn_cast<NoAliasScopeDeclInst>(&instruction))
      scopes.remove(declaration->getScopeList()->getOperand(0));
  IRBuilder<> ir(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (Metadata *scope : scopes)
    ir.CreateNoAliasScopeDeclaration(MDNode::get(ir.getContext(), scope));
}

Loop &NestCopy::nest() const {
  return *get<LoopAnalysis>().getLoopFor(cast<BasicBlock>(copyOf(original_.getHeader())));
}

Value *NestCopy::copyOf(Value *value) const {
  return isa<Constant>(value) ? value : static_cast<Value *>(copies_.lookup(value));
}

Value *NestCopy::originalOf(Value *value) const {
  for (Instruction *each : boundary_.recomputed)
    if (copyOf(each) == value)
      return each;
  const auto *argument = dyn_cast<Argument>(value);
  if (!argument)
    return value;
  return argument->getArgNo() < boundary_.parameters.size() ? boundary_.parameters[argument->getArgNo()]
                                                            : nullptr;
}

void NestCopy::require(Stage stage, Value *condition) const {
  IRBuilder<> ir(tests_[stage]);
  if (condition == ir.getTrue())
    return;
  Value *earlier = tests_[stage]->getCondition();
  condition = ir.CreateFreeze(condition);
  tests_[stage]->setCondition(earlier == ir.getTrue() ? condition : ir.CreateAnd(earlier, condition));
}

bool NestCopy::hasTests() const {
  return any_of(tests_, [](const BranchInst *test) { return !isa<Constant>(test->getCondition()); });
}

void NestCopy::install(Install how) {
  BasicBlock *before = original_.getLoopPreheader();
  Function &owner = *before->getParent();
  const DebugLoc location = locationOf(original_);
  const bool isPure = how == Install::InsteadOfOriginal &&
                      onlyComputesResults(original_, analyses_.getResult<ScalarEvolutionAnalysis>(owner));
  IRBuilder<> ir(&*owner.getEntryBlock().getFirstInsertionPt());
  // With the copy's alias scopes, LLVM would read such an object early.
  for (Argument &argument : owner.args())
    if (copies_.count(&argument) > 0 && mayBeFreedBefore(argument, original_))
      argument.removeAttr(Attribute::Dereferenceable);
  for (const char *attribute : {quietAttribute, lowerAttribute})
    if (function_->hasFnAttribute(attribute) && how == Install::BeforeOriginal)
      owner.addFnAttr(attribute);
  SmallVector<AllocaInst *> slots;
  for (const PHINode *phi : results_)
    slots.push_back(ir.CreateAlloca(phi->getType()));
  SmallVector<Value *> arguments(boundary_.parameters.getArrayRef());
  append_range(arguments, slots);

  BasicBlock *fallback = before->splitBasicBlock(before->getTerminator());
  before->getTerminator()->eraseFromParent();
  ir.SetInsertPoint(before);
  ir.SetCurrentDebugLocation(location);
  CallInst *call = ir.CreateCall(function_, arguments);
  call->setCallingConv(function_->getCallingConv());
  SwitchInst *choice = ir.CreateSwitch(call, fallback);
  for (const auto &[index, exit] : enumerate(exits_)) {
    ir.SetInsertPoint(BasicBlock::Create(owner.getContext(), "", &owner, exit));
    choice->addCase(ir.getInt32(index + 1), ir.GetInsertBlock());
    for (PHINode &phi : exit->phis())
      phi.addIncoming(ir.CreateLoad(phi.getType(), slots[find(results_, &phi) - results_.begin()]),
                      ir.GetInsertBlock());
    ir.CreateBr(exit);
  }
  if (how == Install::InsteadOfOriginal) {
    changeToUnreachable(fallback->getTerminator());
    if (isPure)
      returnResultsByValue(*call, slots.size());
  } else if (InlineFunctionInfo info; InlineFunction(*call, info, false, nullptr, false).isSuccess()) {
    threadExits(*choice);
    // A tuned copy may do more with a result's address than store to it.
    erase_if(slots, [](const AllocaInst *slot) { return !isAllocaPromotable(slot); });
    DominatorTree dominators(owner);
    PromoteMemToReg(slots, dominators);
  }
  analyses_.invalidate(owner, PreservedAnalyses::none());
}

} // namespace looptune
