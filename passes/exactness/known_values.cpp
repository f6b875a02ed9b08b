#include "passes/exactness/known_values.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

bool isPointer(const Value *value) {
  return value->getType()->isPtrOrPtrVectorTy();
}

bool isMultiplyAdd(const Value &value) {
  return isa<IntrinsicInst>(value) && cast<IntrinsicInst>(value).getIntrinsicID() == Intrinsic::fmuladd;
}

/// Whether the operation makes zero, or NaN, of zeros.
bool keepsZero(const Value &value) {
  return isa<BinaryOperator, UnaryOperator>(value) || isMultiplyAdd(value);
}

SmallVector<const Value *> objectsOf(const Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return objects;
}

} // namespace

KnownValues::KnownValues(ArrayRef<const Function *> functions, Future future)
    : functions_(functions), future_(std::move(future)) {
  solve();
}

KnownValues KnownValues::otherThanZero() const {
  KnownValues rest({}, future_);
  rest.functions_ = functions_;
  rest.withZeros_ = this;
  rest.solve();
  return rest;
}

void KnownValues::solve() {
  for (const Function *function : functions_)
    if (future_.links && function->getName() != "main" && function != future_.target)
      for (const Argument &argument : function->args())
        learn(&argument);
  known_.insert_range(future_.guarded);
  copy_if(functions_, std::back_inserter(pointedTo_),
          [&](const Function *each) { return each->hasAddressTaken() || each == future_.target; });
  const auto facts = [&] { return known_.size() + fills_ + giving_.size(); };
  for (std::size_t before = ~facts(); std::exchange(before, facts()) != facts();)
    for (const Function *function : functions_)
      for (const Instruction &instruction : instructions(*function))
        visit(instruction);
}

bool KnownValues::isKnown(const Value *value) const {
  if (const auto *constant = dyn_cast<Constant>(value); withZeros_ && constant && !isPointer(value))
    return !constant->isNullValue();
  // Numbers may be copied as integers.
  if (withZeros_ && !(isa<LoadInst>(value) && value->getType()->isIntegerTy()) &&
      !(value->getType()->isFPOrFPVectorTy() &&
        (isa<LoadInst, PHINode, SelectInst>(value) || keepsZero(*value))))
    return withZeros_->isKnown(value);
  // A pointer to the start of an object has a known offset, 0.
  return isa<Constant>(value) || known_.contains(value) ||
         (isPointer(value) && isa<Argument, AllocaInst, LoadInst, CallBase>(value));
}

bool KnownValues::startsFilled(const Value *object) const {
  const auto *global = dyn_cast<GlobalVariable>(object);
  if (!global || !global->hasInitializer())
    return global && future_.links && global->isConstant();
  // A variable that nothing writes becomes a constant.
  const bool mayBecomeConstant = future_.inlines && (global->hasLocalLinkage() || future_.links);
  return global->isConstant() || (mayBecomeConstant && !global->getInitializer()->isNullValue());
}

bool KnownValues::isFilled(const Value *pointer) const {
  return any_of(objectsOf(pointer),
                [&](const Value *object) { return filled_.contains(object) || startsFilled(object); });
}

bool KnownValues::mayReadKnown(const LoadInst &load) const {
  const auto reaches = [&](const Instruction *store) { return !store || future_.reaches(*store, load); };
  return any_of(objectsOf(load.getPointerOperand()), [&](const Value *object) {
    // LLVM can forward a store even at an unknown offset.
    const auto stores = filled_.find(object);
    return (isKnown(load.getPointerOperand()) && startsFilled(object)) ||
           (stores != filled_.end() && any_of(stores->second, reaches));
  });
}

bool KnownValues::carries(const Value *value) const {
  return isPointer(value) ? isFilled(value) : isKnown(value);
}

void KnownValues::fill(const Value *pointer, const Instruction *store) {
  for (const Value *object : objectsOf(pointer))
    if (!isa<ConstantData>(object) && filled_[object].insert(future_.reaches ? store : nullptr).second)
      ++fills_;
}

void KnownValues::learn(const Value *value) {
  isPointer(value) ? fill(value) : void(known_.insert(value));
}

void KnownValues::visit(const Instruction &instruction) {
  const auto known = [&](const Value *value) { return isKnown(value); };
  if (withZeros_ && instruction.getType()->isFPOrFPVectorTy() && keepsZero(instruction)) {
    const auto isFactor = [&](unsigned index) { return known(instruction.getOperand(index)); };
    if (withZeros_->isKnown(&instruction) &&
        (isMultiplyAdd(instruction)                     ? (isFactor(0) && isFactor(1)) || isFactor(2)
         : instruction.getOpcode() == Instruction::FMul ? isFactor(0) && isFactor(1)
                                                        : any_of(instruction.operand_values(), known)))
      known_.insert(&instruction);
  } else if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
    if (carries(store->getValueOperand()) && (!future_.forwards || future_.forwards(*store)))
      fill(store->getPointerOperand(), store);
  } else if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    const Value *address = load->getPointerOperand();
    const bool followed = !isPointer(load) || future_.inlines ||
                          isa<AllocaInst, GlobalVariable>(getUnderlyingObject(address, 0));
    if (followed && !load->isVolatile() && (known_.contains(load) || mayReadKnown(*load)))
      learn(load);
    // Known values were stored through the loaded pointer, and another load may yield the same pointer.
    else if (future_.inlines && filled_.contains(load))
      fill(address);
  } else if (const auto *call = dyn_cast<CallBase>(&instruction)) {
    visitCall(*call);
  } else if (const auto *exit = dyn_cast<ReturnInst>(&instruction)) {
    if (exit->getReturnValue() && carries(exit->getReturnValue()))
      giving_.insert(exit->getFunction());
  } else if (const auto *phi = dyn_cast<PHINode>(&instruction)) {
    if (!known_.contains(phi) && any_of(phi->incoming_values(), known) &&
        (!future_.resolves || future_.resolves(*phi)))
      known_.insert(phi);
  } else if (const auto *select = dyn_cast<SelectInst>(&instruction)) {
    if (isKnown(select->getTrueValue()) || isKnown(select->getFalseValue()))
      known_.insert(select);
  } else if (isa<InsertValueInst, InsertElementInst, ShuffleVectorInst>(instruction)) {
    // A known element may be extracted again.
    if (any_of(make_range(instruction.op_begin(), instruction.op_begin() + 2),
               [&](const Value *part) { return !isa<UndefValue>(part) && carries(part); }))
      known_.insert(&instruction);
  } else if (!instruction.getType()->isVoidTy() && !instruction.mayReadOrWriteMemory() &&
             !isa<AllocaInst>(instruction) && all_of(instruction.operand_values(), known)) {
    isa<ExtractValueInst>(instruction) ? learn(&instruction) : void(known_.insert(&instruction));
  }
}

void KnownValues::visitCall(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (const auto *write = dyn_cast<MemIntrinsic>(&call)) {
    if (carries(write->getArgOperand(1)) && (!future_.forwards || future_.forwards(call)))
      fill(write->getDest(), write);
  } else if (callee && callee->isDeclaration()) {
    if ((callee->isIntrinsic() || canConstantFoldCallTo(&call, callee)) && !call.getType()->isVoidTy() &&
        all_of(call.args(), [&](const Value *argument) { return isKnown(argument); }))
      known_.insert(&call);
  } else if (future_.inlines) {
    // A call through a pointer may become a direct one.
    for (const Function *each : callee ? ArrayRef(callee) : ArrayRef(pointedTo_))
      if (callee || each->getFunctionType() == call.getFunctionType())
        enter(call, *each);
  }
}

void KnownValues::enter(const CallBase &call, const Function &callee) {
  for (const auto &[formal, actual] : zip(callee.args(), call.args())) {
    if (carries(actual))
      learn(&formal);
    // What is written through a parameter, or through the result, is written to the argument.
    if (isPointer(actual) && (filled_.contains(&formal) || filled_.contains(&call)))
      fill(actual);
  }
  if (giving_.contains(&callee))
    learn(&call);
}

} // namespace looptune
