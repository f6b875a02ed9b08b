#include "passes/plugin/argument_order.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the address is of a local variable, or of the result that is being returned.
bool isOwn(const Value *address) {
  const Value *object = getUnderlyingObject(address);
  const auto *parameter = dyn_cast<Argument>(object);
  return isa<AllocaInst>(object) || (parameter && parameter->hasStructRetAttr());
}

/// A function from numbers to a number, such as `exp`, writes at most errno.
bool isMathematical(const Function &function) {
  return !function.arg_empty() &&
         all_of(function.getFunctionType()->subtypes(), std::mem_fn(&Type::isFloatingPointTy));
}

class Effects {
public:
  /// Whether the expression that gives the value has a call with effects.
  bool areIn(const Value *value) {
    const auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction)
      return false;
    return remembered(value, [&] {
      return (isa<CallBase>(instruction) && writes(*instruction)) ||
             any_of(instruction->operand_values(), [&](const Value *each) { return areIn(each); });
    });
  }

private:
  bool remembered(const Value *key, function_ref<bool()> compute) {
    const auto [known, isNew] = known_.try_emplace(key, false);
    if (isNew)
      known->second = compute();
    return known->second;
  }

  /// Whether it writes what its function's caller can see.
  bool writes(const Instruction &instruction) {
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
      return !isOwn(store->getPointerOperand());
    if (const auto *copy = dyn_cast<MemIntrinsic>(&instruction))
      return !isOwn(copy->getRawDest());
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !instruction.mayWriteToMemory())
      return instruction.mayWriteToMemory();
    if (callee->isDeclaration())
      return !callee->isIntrinsic() && !isMathematical(*callee);
    if (isConstructorOrDestructor(*callee) && isOwn(call->getArgOperand(0)))
      return false;
    return remembered(callee, [&] {
      return any_of(instructions(*callee), [&](const Instruction &each) { return writes(each); });
    });
  }

  std::map<const Value *, bool> known_;
};

/// The first argument of a member function is its object, which both compilers evaluate first.
bool isObject(const CallBase &call, const Use &argument) {
  const unsigned index = call.getArgOperandNo(&argument);
  return index == (call.hasStructRetAttr() ? 1 : 0) && call.getParamDereferenceableBytes(index) > 0;
}

} // namespace

std::string obstacleInArgumentOrder(const HandedFunctions &functions) {
  Effects effects;
  for (const Function *function : functions.all)
    for (const Instruction &instruction : instructions(*function))
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && !isa<IntrinsicInst>(call) && count_if(call->args(), [&](const Use &each) {
                                                 return !isObject(*call, each) && effects.areIn(each);
                                               }) > 1)
        return demangle(function->getName()) +
               " has a call in which several arguments have effects, and GCC evaluates them in another order";
  return "";
}

} // namespace looptune
