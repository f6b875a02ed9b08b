// Vectors give libm's results only if its errors are within the bounds that glibc states. The library that a
// program runs with is known by its mistakes: no other misses the nearest number on the same 24 arguments.
#include "passes/calls/calls.h"
#include "passes/calls/libm_tables.h"
#include "passes/calls/resolver.h"
#include "passes/transform/emit/loops.h"
#include "passes/transform/guard/probe.h"
#include "passes/transform/guard/steps.h"
#include "support/target/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

enum Answer : std::uint8_t { Other = 1, Glibc };

/// One call of each function, by its name and by whether it goes through `sincos`.
using Calls = std::map<std::pair<std::string, bool>, CallInst *>;

Calls callsIn(const Loop &nest) {
  Calls calls;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &each : *block)
      if (!is_contained({MathFunction::None, MathFunction::Sqrt}, resolveCall(each).function))
        calls.emplace(std::pair(libmNameOf(each), isHalfOfSincos(each)), cast<CallInst>(&each));
  return calls;
}

Value *writeProbe(IRBuilder<> &ir, const CallInst &call, const libm::Fingerprint &known) {
  constexpr std::uint64_t multiplier = 31;
  Function &probe = *ir.GetInsertBlock()->getParent();
  Constant *contents = ConstantDataArray::get(ir.getContext(), known.probes);
  auto *table = new GlobalVariable(*probe.getParent(), contents->getType(), true, GlobalValue::PrivateLinkage,
                                   contents);
  Value *digest = ir.CreateAlloca(ir.getInt64Ty());
  ir.CreateStore(ir.getInt64(0), digest);
  Type *type = call.getType();
  writeCountedLoop(ir, ir.getInt64(known.probes.size()), [&](Value *number) {
    // LLVM must not fold the call.
    Value *steps = ir.CreateLoad(ir.getInt32Ty(), ir.CreateGEP(ir.getInt32Ty(), table, number), true);
    Value *argument = ir.CreateFMul(ir.CreateSIToFP(steps, type), ConstantFP::get(type, libm::probeStep));
    Value *result = isHalfOfSincos(call) ? writeHalfOfSincos(ir, call, argument)
                                         : ir.CreateCall(call.getCalledFunction(),
                                                         SmallVector<Value *>(call.arg_size(), argument));
    Value *bits = ir.CreateBitCast(result, ir.getIntNTy(type->getScalarSizeInBits()));
    Value *before = ir.CreateMul(ir.CreateLoad(ir.getInt64Ty(), digest), ir.getInt64(multiplier));
    ir.CreateStore(ir.CreateAdd(before, ir.CreateZExt(bits, ir.getInt64Ty())), digest);
  })->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir.getContext()));
  return ir.CreateSelect(ir.CreateICmpEQ(ir.CreateLoad(ir.getInt64Ty(), digest), ir.getInt64(known.digest)),
                         ir.getInt32(Glibc), ir.getInt32(Other));
}

} // namespace

std::string libmNamesIn(const Loop &nest) {
  const Calls calls = callsIn(nest);
  return join(make_first_range(make_first_range(calls)), ",");
}

void requireKnownLibm(const NestCopy &copy) {
  const Calls calls = callsIn(copy.nest());
  // This comes a stage earlier, since in another mode even glibc would not be known again.
  IRBuilder<> ir(copy.endOf(NestCopy::Ranges));
  copy.require(NestCopy::Ranges,
               ir.CreateIsNull(ir.CreateAnd(readFloatState(ir), hostTarget.floatState.roundingBits)));
  for (const auto &[key, call] : calls) {
    const libm::Fingerprint &known =
        *std::ranges::find(libm::fingerprints, key.first, &libm::Fingerprint::function);
    Value *answer =
        askOnce(copy, "looptune.libm." + key.first + (key.second ? ".paired" : ""), CallingConv::PreserveMost,
                [&](IRBuilder<> &inProbe) { return writeProbe(inProbe, *call, known); });
    ir.SetInsertPoint(copy.endOf(NestCopy::Last));
    copy.require(NestCopy::Last, ir.CreateICmpEQ(answer, ir.getInt32(Glibc)));
  }
}

} // namespace looptune
