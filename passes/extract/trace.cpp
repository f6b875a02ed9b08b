#include "passes/extract/trace.h"

#include "passes/extract/objects.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <cmath>

using namespace llvm;

namespace looptune {
namespace {

Module &moduleOf(const IRBuilder<> &ir) {
  return *ir.GetInsertBlock()->getModule();
}

void setFlagIf(IRBuilder<> &ir, const char *symbol, Value *condition) {
  if (condition == ir.getFalse())
    return;
  Value *flag = moduleOf(ir).getOrInsertGlobal(symbol, ir.getInt8Ty());
  ir.CreateStore(ir.CreateOr(ir.CreateLoad(ir.getInt8Ty(), flag), ir.CreateZExt(condition, ir.getInt8Ty())),
                 flag);
}

/// Globals may lie end to end, so an address alone does not show that an index is out of bounds.
void traceOverrun(IRBuilder<> &ir, Value *address) {
  auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(address));
  if (!global || isa<Constant>(address) || !global->getValueType()->isSized())
    return;
  if (const std::uint64_t size = global->getDataLayout().getTypeAllocSize(global->getValueType()); size > 0)
    setFlagIf(ir, trace_symbols::overrun,
              ir.CreateICmpUGE(ir.CreateSub(ir.CreatePtrToInt(address, ir.getInt64Ty()),
                                            ir.CreatePtrToInt(global, ir.getInt64Ty())),
                               ir.getInt64(size)));
}

void traceAccess(IRBuilder<> &ir, Instruction &instruction, bool recorded, unsigned number,
                 AliasClasses &classes) {
  if (const std::optional<unsigned> scope = classes.scopeBegunBy(instruction))
    callHook(ir, trace_symbols::scope, {ir.getInt32(*scope)});
  forEachAccess(ir, instruction, [&](Value *address, Value *size, bool stores, MaybeAlign alignment) {
    callHook(ir, stores ? trace_symbols::store : trace_symbols::load,
             {address, size, ir.getInt32(alignment.valueOrOne().value()),
              ir.getInt32(classes.classOf(instruction))});
    if (!recorded)
      traceOverrun(ir, address);
    if (Type *type = isa<StoreInst>(instruction) ? getLoadStoreType(&instruction) : nullptr;
        recorded && type && type->isFPOrFPVectorTy())
      callHook(ir, trace_symbols::storeReal,
               {address, size,
                ir.getInt32(instruction.getDataLayout().getTypeAllocSize(type->getScalarType())),
                ir.getInt32(number)});
  });
}

Value *overflows(IRBuilder<> &ir, Instruction &operation, Intrinsic::ID ifSigned, Intrinsic::ID ifUnsigned) {
  if (!operation.hasNoSignedWrap() && !operation.hasNoUnsignedWrap())
    return nullptr;
  return ir.CreateExtractValue(ir.CreateBinaryIntrinsic(operation.hasNoSignedWrap() ? ifSigned : ifUnsigned,
                                                        operation.getOperand(0), operation.getOperand(1)),
                               1);
}

Value *outOfRange(IRBuilder<> &ir, Instruction &conversion) {
  Value *real = conversion.getOperand(0);
  if (!real->getType()->isFloatingPointTy())
    return nullptr;
  const bool isSigned = isa<FPToSIInst>(conversion);
  const double limit =
      std::ldexp(1.0, static_cast<int>(conversion.getType()->getIntegerBitWidth()) - (isSigned ? 1 : 0));
  Value *low = ConstantFP::get(real->getType(), isSigned ? -limit : -1.0);
  return ir.CreateOr(ir.CreateFCmpUGE(real, ConstantFP::get(real->getType(), limit)),
                     isSigned ? ir.CreateFCmpULT(real, low) : ir.CreateFCmpULE(real, low));
}

Value *breaksAssumption(IRBuilder<> &ir, AssumeInst &assume) {
  Value *broken = ir.CreateNot(assume.getArgOperand(0));
  if (const auto bundle =
          assume.getNumOperandBundles() == 1 ? assume.getOperandBundle("align") : std::nullopt) {
    Value *address = ir.CreatePtrToInt(bundle->Inputs[0], bundle->Inputs[1]->getType());
    broken = ir.CreateOr(broken, ir.CreateIsNotNull(ir.CreateURem(address, bundle->Inputs[1])));
  }
  return broken;
}

/// An i1 that is true if an operand is a NaN or an infinity that -ffinite-math-only excludes, or null.
Value *meetsExcludedFloat(IRBuilder<> &ir, Instruction &operation) {
  const FPClassTest excluded =
      (operation.hasNoNaNs() ? fcNan : fcNone) | (operation.hasNoInfs() ? fcInf : fcNone);
  Value *met = nullptr;
  for (Value *operand : operation.operand_values())
    if (excluded != fcNone && operand->getType()->isFloatingPointTy()) {
      Value *test = ir.createIsFPClass(operand, excluded);
      met = met ? ir.CreateOr(met, test) : test;
    }
  return met;
}

/// An i1 that is true when the instruction's result is undefined, or null if that cannot happen or be seen.
Value *undefinedIf(IRBuilder<> &ir, Instruction &instruction) {
  if (instruction.getType()->isVectorTy())
    return nullptr;
  switch (instruction.getOpcode()) {
  case Instruction::Add:
    return overflows(ir, instruction, Intrinsic::sadd_with_overflow, Intrinsic::uadd_with_overflow);
  case Instruction::Sub:
    return overflows(ir, instruction, Intrinsic::ssub_with_overflow, Intrinsic::usub_with_overflow);
  case Instruction::Mul:
    return overflows(ir, instruction, Intrinsic::smul_with_overflow, Intrinsic::umul_with_overflow);
  case Instruction::Shl:
  case Instruction::LShr:
  case Instruction::AShr:
    return ir.CreateICmpUGE(
        instruction.getOperand(1),
        ConstantInt::get(instruction.getType(), instruction.getType()->getIntegerBitWidth()));
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return outOfRange(ir, instruction);
  case Instruction::Unreachable:
    return ir.getTrue();
  default:
    break;
  }
  if (auto *assume = dyn_cast<AssumeInst>(&instruction))
    return breaksAssumption(ir, *assume);
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    if (id == Intrinsic::abs || id == Intrinsic::ctlz || id == Intrinsic::cttz) {
      const unsigned bits = call->getType()->getIntegerBitWidth();
      const APInt edge = id == Intrinsic::abs ? APInt::getSignedMinValue(bits) : APInt::getZero(bits);
      return ir.CreateAnd(call->getArgOperand(1), ir.CreateICmpEQ(call->getArgOperand(0), ir.getInt(edge)));
    }
  }
  return isa<FPMathOperator>(instruction) ? meetsExcludedFloat(ir, instruction) : nullptr;
}

void traceUndefined(IRBuilder<> &ir, Instruction &instruction) {
  Value *condition = undefinedIf(ir, instruction);
  if (!condition || condition == ir.getFalse())
    return;
  instruction.dropPoisonGeneratingFlags();
  setFlagIf(ir, trace_symbols::undefined, condition);
}

/// A reference, or a parameter that is declared `nonnull`, may be read even where the source tests it first.
void traceNullArguments(Function &function) {
  for (Argument &argument : function.args())
    if (!function.isDeclaration() && argument.hasNonNullAttr()) {
      IRBuilder<> ir(&function.getEntryBlock().front());
      function.removeParamAttr(argument.getArgNo(), Attribute::NonNull);
      function.removeParamAttr(argument.getArgNo(), Attribute::Dereferenceable);
      setFlagIf(ir, trace_symbols::undefined, ir.CreateIsNull(&argument));
    }
}

/// Recomputes `value` at the top of the loop's body, as a vectoriser could. Null if that is not possible.
Value *speculate(IRBuilder<> &ir, Value *value, const Loop &loop, int depth) {
  constexpr int deepest = 12;
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !loop.contains(instruction) ||
      (isa<PHINode>(instruction) && instruction->getParent() == loop.getHeader()))
    return value;
  if (depth == deepest || !isSafeToSpeculativelyExecute(instruction))
    return nullptr;
  SmallVector<Value *> operands;
  for (Value *operand : instruction->operand_values())
    if (!operands.emplace_back(speculate(ir, operand, loop, depth + 1)))
      return nullptr;
  Instruction *copy = ir.Insert(instruction->clone());
  copy->dropPoisonGeneratingAnnotations();
  for (const auto &[use, operand] : zip(copy->operands(), operands))
    use.set(operand);
  return copy;
}

void traceConditionalAccesses(Function &function) {
  if (function.isDeclaration())
    return;
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (BasicBlock &block : function) {
    const Loop *loop = loops.getLoopFor(&block);
    if (!loop || !loop->getLoopLatch() || dominators.dominates(&block, loop->getLoopLatch()))
      continue;
    IRBuilder<> ir(&*loop->getHeader()->getFirstInsertionPt());
    for (Instruction &instruction : block)
      if (Value *address = getLoadStorePointerOperand(&instruction);
          address && !loop->isLoopInvariant(address))
        if (Value *early = speculate(ir, address, *loop, 0))
          callHook(ir, trace_symbols::pass, {ir.CreateAddrSpaceCast(early, ir.getPtrTy())});
  }
}

void traceLoop(Loop &loop, unsigned id) {
  BasicBlock *preheader = loop.getLoopPreheader();
  if (!preheader || !loop.hasDedicatedExits())
    return;
  IRBuilder<> ir(preheader->getTerminator());
  callHook(ir, trace_symbols::enter, {ir.getInt32(id)});
  ir.SetInsertPoint(loop.getHeader()->getFirstInsertionPt());
  callHook(ir, trace_symbols::iterate, {ir.getInt32(id)});

  const BasicBlock *latch = loop.getLoopLatch();
  SmallVector<BasicBlock *> exits;
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits) {
    ir.SetInsertPoint(exit->getFirstInsertionPt());
    const bool testsLast = latch && loop.isLoopExiting(latch);
    callHook(ir, trace_symbols::leave, {ir.getInt32(id), ir.getInt32(testsLast ? 1 : 0)});
  }
}

} // namespace

void callHook(IRBuilder<> &ir, const char *name, ArrayRef<Value *> arguments) {
  const auto types = to_vector(map_range(arguments, [](const Value *each) { return each->getType(); }));
  ir.CreateCall(moduleOf(ir).getOrInsertFunction(name, FunctionType::get(ir.getVoidTy(), types, false)),
                arguments);
}

void forEachAccess(IRBuilder<> &ir, Instruction &instruction, AccessVisitor visit) {
  const auto report = [&](Value *address, Value *size, bool stores, MaybeAlign alignment) {
    visit(ir.CreateAddrSpaceCast(address, ir.getPtrTy()), ir.CreateZExt(size, ir.getInt64Ty()), stores,
          alignment);
  };
  if (Value *address = getLoadStorePointerOperand(&instruction)) {
    const TypeSize size = instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction));
    report(address, ir.getInt64(size.getKnownMinValue()), isa<StoreInst>(instruction),
           getLoadStoreAlignment(&instruction));
  } else if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
    if (auto *copy = dyn_cast<MemTransferInst>(bulk))
      report(copy->getRawSource(), copy->getLength(), false, copy->getSourceAlign());
    report(bulk->getRawDest(), bulk->getLength(), true, bulk->getDestAlign());
  }
}

Probes instrumentForTrace(Module &module, const std::map<LoopKey, unsigned> &ids, bool recorded) {
  const std::vector<Choice> choices = findChoices(module, ids);
  scopeRestrictParameters(module);
  AliasClasses classes;
  unsigned number = 0;
  for (Function &function : module) {
    const auto own = to_vector(make_pointer_range(instructions(function)));
    traceConditionalAccesses(function);
    for (Instruction *instruction : own) {
      if (isa<PHINode>(instruction) || instruction->isEHPad())
        continue;
      IRBuilder<> ir(instruction);
      traceAccess(ir, *instruction, recorded, number++, classes);
      traceUndefined(ir, *instruction);
    }
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      if (const auto found = ids.find(key); found != ids.end())
        traceLoop(loop, found->second);
    });
    if (!recorded)
      probeObjects(function);
  }
  Probes probes{probeBranches(choices), classes.list(module)};
  for_each(module, traceNullArguments);
  return probes;
}

} // namespace looptune
