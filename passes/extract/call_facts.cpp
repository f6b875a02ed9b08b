#include "passes/extract/call_facts.h"

#include "passes/extract/kernel.h"
#include "passes/ir/remarks.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

/// Simplifying more instructions would take over a second, so there only plain constants are followed.
constexpr unsigned mostSimplified = 50'000;
constexpr const char *passesForConstants = "function(sroa,early-cse),ipsccp";

std::string probeName(const Function &function) {
  return "looptune.probe." + function.getName().str();
}

/// The probe neither touches its arguments nor adds to the cost of inlining.
void addProbe(Function &function) {
  IRBuilder<> ir(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Function *probe =
      Function::Create(FunctionType::get(ir.getVoidTy(), function.getFunctionType()->params(), false),
                       GlobalValue::ExternalLinkage, probeName(function), function.getParent());
  probe->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
  for (const auto kind :
       {Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoCallback, Attribute::NoMerge})
    probe->addFnAttr(kind);
  for (Argument &argument : probe->args())
    if (argument.getType()->isPointerTy())
      argument.addAttr(Attribute::getWithCaptureInfo(ir.getContext(), CaptureInfo::none()));
  const SmallVector<Value *> arguments(make_pointer_range(function.args()));
  ir.CreateCall(probe, arguments)->addFnAttr(Attribute::get(ir.getContext(), "call-inline-cost", "0"));
}

std::optional<std::uint64_t> bitsOf(const Value &value) {
  if (const auto *integer = dyn_cast<ConstantInt>(&value); integer && value.getType()->isIntegerTy())
    return integer->getBitWidth() <= 64 ? std::optional(integer->getZExtValue()) : std::nullopt;
  const auto *real = dyn_cast<ConstantFP>(&value);
  return real && (value.getType()->isFloatTy() || value.getType()->isDoubleTy()) &&
                 real->getValue().isFinite()
             ? std::optional(real->getValue().bitcastToAPInt().getZExtValue())
             : std::nullopt;
}

/// `reached` are the names of the globals that the function may use by other ways than its arguments.
CallFacts factsAt(const CallBase &probe, const std::set<StringRef> &reached) {
  CallFacts facts;
  std::map<unsigned, const Value *> arrays;
  for (const auto &[number, argument] : enumerate(probe.args()))
    if (const std::optional<std::uint64_t> bits = bitsOf(*argument))
      facts.constants[number] = *bits;
    else if (argument->getType()->isPointerTy() && !isa<ConstantPointerNull, Function>(argument))
      arrays[number] = getUnderlyingObject(argument);
  if (!all_of(make_second_range(arrays), isIdentifiedObject))
    return facts;
  for (const auto &[number, array] : arrays)
    if (count(make_second_range(arrays), array) == 1 &&
        !(isa<GlobalValue>(array) && reached.contains(array->getName())))
      facts.apart.insert(number);
  return facts;
}

CallFacts factsOf(const Function &function, const Module &simplified) {
  const Function *probe = simplified.getFunction(probeName(function));
  if (!probe)
    return {};
  std::set<StringRef> reached;
  for (const GlobalValue *global : reachableFrom(function))
    reached.insert(global->getName());
  std::optional<CallFacts> common;
  for (const User *call : probe->users()) {
    const CallFacts here = factsAt(cast<CallBase>(*call), reached);
    common = common.value_or(here);
    std::erase_if(common->constants, [&](const auto &each) { return !is_contained(here.constants, each); });
    std::erase_if(common->apart, [&](unsigned number) { return !here.apart.contains(number); });
  }
  return common.value_or(CallFacts());
}

} // namespace

std::map<const Function *, CallFacts> findCallFacts(ArrayRef<const Function *> functions,
                                                    const Pipeline &pipeline) {
  std::map<const Function *, CallFacts> found;
  for (const Function *function : functions)
    if (function->hasLocalLinkage() && !function->arg_empty() && !function->use_empty())
      found[function];
  if (found.empty())
    return found;
  const std::unique_ptr<Module> module = CloneModule(*functions.front()->getParent());
  StripDebugInfo(*module);
  for (const Function *function : functions)
    if (found.contains(function))
      addProbe(*module->getFunction(function->getName()));
  const Remarks quiet(module->getContext());
  if (module->getInstructionCount() <= mostSimplified)
    pipeline.simplify(*module);
  else
    pipeline.runPasses(*module, passesForConstants);
  for (auto &[function, facts] : found)
    facts = factsOf(*function, *module);
  return found;
}

void assume(Function &function, const CallFacts &facts) {
  for (Argument &argument : function.args()) {
    Type *type = argument.getType();
    if (type->isPointerTy() && facts.apart.contains(argument.getArgNo()))
      argument.addAttr(Attribute::NoAlias);
    if (const auto found = facts.constants.find(argument.getArgNo()); found != facts.constants.end())
      argument.replaceAllUsesWith(ConstantExpr::getBitCast(
          ConstantInt::get(Type::getIntNTy(function.getContext(), type->getPrimitiveSizeInBits()),
                           found->second),
          type));
  }
}

} // namespace looptune
