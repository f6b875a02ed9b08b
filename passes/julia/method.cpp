#include "passes/julia/method.h"

#include "passes/extract/lift.h"
#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral signatureAttribute = "julia.fsig";

Function *methodOf(const Module &module) {
  for (const Function &function : module)
    if (!function.isDeclaration() && function.hasFnAttribute(signatureAttribute))
      return const_cast<Function *>(&function);
  return nullptr;
}

/// A bump allocator that is reset before each call of the method.
class Heap {
public:
  explicit Heap(Module &module) : module_(module), ir_(module.getContext()) {}

  /// Allocates `bytes`, with room before them for a type tag. A full heap yields null, and so a fault.
  Value *allocate(CallInst &call, Value *bytes) {
    if (!allocator_)
      define();
    ir_.SetInsertPoint(&call);
    return ir_.CreateCall(allocator_, {ir_.CreateZExt(bytes, ir_.getInt64Ty())});
  }

  void reset(IRBuilder<> &ir) const {
    if (used_)
      ir.CreateStore(ir.getInt64(0), used_);
  }

private:
  void define() {
    constexpr std::uint64_t capacity = std::uint64_t{256} << 20;
    constexpr std::uint64_t line = 64;
    const auto global = [&](Type *type, const char *name) {
      return new GlobalVariable(module_, type, false, GlobalValue::ExternalLinkage,
                                Constant::getNullValue(type), name);
    };
    GlobalVariable *memory = global(ArrayType::get(ir_.getInt8Ty(), capacity), "looptune.julia.heap");
    used_ = global(ir_.getInt64Ty(), "looptune.julia.used");
    allocator_ = Function::Create(FunctionType::get(ir_.getPtrTy(), {ir_.getInt64Ty()}, false),
                                  GlobalValue::ExternalLinkage, "looptune.julia.allocate", module_);
    allocator_->addFnAttr(Attribute::NoInline);
    allocator_->addRetAttr(Attribute::NoAlias);
    ir_.SetInsertPoint(BasicBlock::Create(module_.getContext(), "", allocator_));
    Value *start = ir_.CreateAdd(ir_.CreateLoad(ir_.getInt64Ty(), used_), ir_.getInt64(line));
    Value *end = ir_.CreateAdd(
        start, ir_.CreateAnd(ir_.CreateAdd(allocator_->getArg(0), ir_.getInt64(line - 1)), ~(line - 1)));
    ir_.CreateStore(end, used_);
    ir_.CreateRet(ir_.CreateSelect(ir_.CreateICmpULE(end, ir_.getInt64(capacity)),
                                   ir_.CreatePtrAdd(memory, start), Constant::getNullValue(ir_.getPtrTy())));
  }

  Module &module_;
  IRBuilder<> ir_;
  Function *allocator_ = nullptr;
  GlobalVariable *used_ = nullptr;
};

/// The name of the libm equivalent of a Julia function such as `sin(Float64)`; empty if there is none.
std::string libmTwin(const Function &callee) {
  const auto [name, types] = callee.getFnAttribute(signatureAttribute).getValueAsString().split('(');
  const bool known =
      is_contained<StringRef>({"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp",
                               "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "cbrt"},
                              name);
  if (name == "^" && types == "Float64, Float64)")
    return "pow";
  return known && (types == "Float64)" || types == "Float32)") ? name.str() + (types == "Float32)" ? "f" : "")
                                                               : "";
}

/// The value that replaces a call: null if the call is just deleted, and nullopt if it stays.
std::optional<Value *> replacementOf(CallInst &call, Value *task, Heap &heap) {
  const Function *callee = call.getCalledFunction();
  const StringRef name = callee ? callee->getName() : "";
  IRBuilder<> ir(&call);
  if (name == "julia.get_pgcstack")
    return task;
  if (name == "julia.safepoint" || name.starts_with("julia.write_barrier") ||
      name.starts_with("llvm.julia.gc_preserve"))
    return nullptr;
  if (name == "julia.gc_loaded" || name == "julia.pointer_from_objref")
    return ir.CreateAddrSpaceCast(call.getArgOperand(call.arg_size() - 1), call.getType());
  if (name == "julia.gc_alloc_obj")
    return ir.CreateAddrSpaceCast(heap.allocate(call, call.getArgOperand(1)), call.getType());
  if (name.ends_with("jl_alloc_genericmemory_unchecked")) {
    // The object is a length, which the caller stores, followed by a pointer to the data.
    Value *memory = heap.allocate(call, ir.getInt64(16));
    ir.CreateStore(heap.allocate(call, call.getArgOperand(1)), ir.CreatePtrAdd(memory, ir.getInt64(8)));
    return ir.CreateAddrSpaceCast(memory, call.getType());
  }
  const std::string twin = callee ? libmTwin(*callee) : "";
  if (twin.empty())
    return std::nullopt;
  SmallVector<Value *> numbers(
      make_filter_range(call.args(), [&](const Use &each) { return each->getType() == call.getType(); }));
  CallInst *replaced =
      ir.CreateCall(call.getModule()->getOrInsertFunction(
                        twin, FunctionType::get(call.getType(),
                                                SmallVector<Type *>(numbers.size(), call.getType()), false)),
                    numbers);
  // LLVM must know as little about this call as about Julia's own function.
  replaced->addFnAttr(Attribute::NoBuiltin);
  return replaced;
}

void replaceRuntime(Function &method, Value *task, Heap &heap) {
  // The walk is backwards, because the end of a GC-preserve region uses its beginning.
  SmallVector<WeakTrackingVH> unused;
  const auto all = to_vector(make_pointer_range(instructions(method)));
  for (Instruction *instruction : reverse(all)) {
    auto *call = dyn_cast<CallInst>(instruction);
    const std::optional<Value *> replacement = call ? replacementOf(*call, task, heap) : std::nullopt;
    const auto *fence = dyn_cast<FenceInst>(instruction);
    if (!replacement && !(fence && fence->getSyncScopeID() == SyncScope::SingleThread))
      continue;
    if (!instruction->use_empty())
      instruction->replaceAllUsesWith(replacement.value_or(nullptr)
                                          ? replacement.value_or(nullptr)
                                          : Constant::getNullValue(instruction->getType()));
    append_range(unused, make_filter_range(instruction->operand_values(), IsaPred<Instruction>));
    instruction->eraseFromParent();
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

void markLoops(Function &method) {
  forEachLoop(method, [](Loop &loop) {
    const std::optional<int> number = getOptionalIntLoopAttribute(&loop, markKey);
    // The markKey property stays, since LLVM drops a loop ID that holds only a location.
    if (number && *number >= 0 && *number < static_cast<int>(firstMark))
      stampKey(loop, firstMark + *number);
  });
}

} // namespace

bool isJuliaMethod(const Module &module) {
  return methodOf(module) != nullptr;
}

Error liftJuliaMethod(Module &module) {
  constexpr std::uint64_t taskBytes = 4096;
  Function &method = *methodOf(module);
  if (!method.getSubprogram() || !method.getReturnType()->isVoidTy() || method.arg_empty() ||
      !all_of(method.args(), [](const Argument &each) { return each.getType()->isPointerTy(); }))
    return createStringError(
        "a Julia method must have debug information, take one object and return nothing");
  for (Function &function : make_early_inc_range(module))
    if (function.getName().starts_with("jfptr") && function.use_empty())
      function.eraseFromParent();
  // Julia names its objects' addresses by aliases of plain numbers, which no object file can hold.
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }

  IRBuilder<> ir(module.getContext());
  Type *taskType = ArrayType::get(ir.getInt8Ty(), taskBytes);
  // A task's fields lie on both sides of its stack pointer.
  Value *task = ir.CreatePtrAdd(new GlobalVariable(module, taskType, false, GlobalValue::ExternalLinkage,
                                                   Constant::getNullValue(taskType), "looptune.julia.task"),
                                ir.getInt64(taskBytes / 2));
  Heap heap(module);
  markLoops(method);
  replaceRuntime(method, task, heap);
  method.setName(bodyPrefix + "julia");
  method.addFnAttr(Attribute::NoInline);

  Function *entry = Function::Create(
      FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), ir.getInt64Ty(), ir.getPtrTy()}, false),
      GlobalValue::ExternalLinkage, nestPrefix + "julia", module);
  ir.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  heap.reset(ir);
  Value *object = ir.CreateAlignedLoad(ir.getPtrTy(), entry->getArg(0), Align(1));
  SmallVector<Value *> arguments;
  for (const Argument &argument : method.args())
    arguments.push_back(ir.CreateAddrSpaceCast(argument.hasAttribute(Attribute::SwiftSelf) ? task : object,
                                               argument.getType()));
  CallInst *call = ir.CreateCall(&method, arguments);
  call->setCallingConv(method.getCallingConv());
  call->setAttributes(method.getAttributes().removeFnAttributes(module.getContext()));
  ir.CreateRetVoid();
  return Error::success();
}

} // namespace looptune
