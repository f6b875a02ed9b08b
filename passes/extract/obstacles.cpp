#include "passes/extract/lending.h"
#include "passes/extract/lift.h"
#include "passes/source/source_names.h"
#include "passes/summary/reasons.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the call is to a C library function that takes only numbers and at most sets errno.
bool isMathematical(const CallBase &call, const TargetLibraryInfo &library) {
  LibFunc known{};
  return library.getLibFunc(*call.getCalledFunction(), known) && call.onlyWritesMemory() &&
         !call.getType()->isPointerTy() && !call.doesNotReturn() &&
         none_of(call.args(), [](const Use &each) { return each->getType()->isPointerTy(); });
}

bool isHarmless(const IntrinsicInst &call) {
  return call.isAssumeLikeIntrinsic() || isa<MemIntrinsic, ConstrainedFPIntrinsic>(call) ||
         is_contained({Intrinsic::prefetch, Intrinsic::stacksave, Intrinsic::stackrestore},
                      call.getIntrinsicID()) ||
         (call.doesNotAccessMemory() && !call.doesNotReturn() && !call.getType()->isPointerTy()) ||
         call.getIntrinsicID() == Intrinsic::ptrmask;
}

} // namespace

bool comparesMemory(const Instruction &instruction, const TargetLibraryInfo &library) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  LibFunc known{};
  return call && library.getLibFunc(*call, known) && (known == LibFunc_memcmp || known == LibFunc_bcmp);
}

std::string obstacleIn(const Instruction &instruction, const TargetLibraryInfo &library,
                       const Module &program) {
  if (instruction.isVolatile() || instruction.isAtomic())
    return std::string("has a volatile or atomic access; ") + cause::volatileAccess.remedy;
  if (const Value *address = getLoadStorePointerOperand(&instruction))
    return address->getType()->getPointerAddressSpace() == 0 ? "" : "reaches into another address space";
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return instruction.mayReadOrWriteMemory() ? "reads variable arguments" : "";
  // Empty assembly only holds the optimiser back, as it does in code that is handed over from GCC.
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand()))
    return assembly->getAsmString().empty() && call->doesNotAccessMemory() ? "" : "has inline assembly";
  const Function *callee = call->getCalledFunction();
  if (!callee)
    return "calls through a pointer; choose the function before the loop, and call it by its name";
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(call))
    return isHarmless(*intrinsic) ? "" : "uses " + callee->getName().str();
  if (!callee->isDeclaration() || isMathematical(*call, library) || comparesMemory(instruction, library))
    return "";
  const StringRef symbol = callee->getName().split(standInMark).first;
  if (const Function *original = program.getFunction(symbol);
      original && !original->isDeclaration() && original->isInterposable()) {
    const Refusal refusal = whyCalled(*original, library);
    return StringRef(refusal.text()).split(' ').second.str() + "; " + remedyOf(refusal);
  }
  return "calls " + plainName(symbol) +
         ", which a replay cannot take along; move the rest of its work into a loop without the call";
}

} // namespace looptune
