#include "passes/calls/resolver.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

using Errno = ResolvedCall::Errno;

constexpr unsigned costOfRoot = 8;
constexpr unsigned costOfCall = 40;

/// Other intrinsics have no vector instruction, or may become calls of a library that rounds differently.
bool hasExactVectorForm(const CallBase &call) {
  return isa<MinMaxIntrinsic, SaturatingInst>(call) ||
         is_contained<std::initializer_list<Intrinsic::ID>, Intrinsic::ID>(
             {Intrinsic::fmuladd, Intrinsic::fma, Intrinsic::sqrt, Intrinsic::fabs, Intrinsic::copysign,
              Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc,
              Intrinsic::rint, Intrinsic::nearbyint, Intrinsic::abs, Intrinsic::ctpop, Intrinsic::bswap,
              Intrinsic::fshl, Intrinsic::fshr},
             call.getIntrinsicID());
}

/// By stems, which also cover the intrinsics and such variants as `__expf_finite`.
bool foldsInexactly(const CallBase &call, const Function &callee) {
  return !call.arg_empty() && call.getArgOperand(0)->getType()->isFPOrFPVectorTy() &&
         canConstantFoldCallTo(&call, &callee) &&
         any_of(std::initializer_list<StringRef>{"sin", "cos", "tan", "exp", "log", "pow", "erf"},
                [&](StringRef stem) { return callee.getName().contains(stem); });
}

/// `name` is that of the function for doubles.
Errno errnoValuesOf(StringRef name) {
  if (is_contained({"exp", "exp2", "expm1", "sinh", "cosh", "tanh", "erf", "erfc", "atan", "asinh", "hypot"},
                   name))
    return Errno::OnlyRange;
  return is_contained(
             {"log", "log2", "log10", "log1p", "pow", "sin", "cos", "tan", "asin", "acos", "atan2", "fmod"},
             name)
             ? Errno::Several
             : Errno::Unknown;
}

} // namespace

ResolvedCall resolveCall(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || !callee->isDeclaration())
    return {};
  ResolvedCall resolved{.hasExactVectorForm = hasExactVectorForm(*call),
                        .foldsInexactly = foldsInexactly(*call, *callee)};
  const Type *type = call->getType();
  if (isa<CallInst>(call) && type->isFloatingPointTy() &&
      call->getMemoryEffects().getWithoutLoc(IRMemLocation::ErrnoMem).doesNotAccessMemory()) {
    const StringRef name = callee->getName().drop_back(type->isDoubleTy() ? 0 : 1);
    resolved.errnoValues = errnoValuesOf(name);
    resolved.isSquareRoot = name == "sqrt" && (type->isDoubleTy() || type->isFloatTy()) &&
                            call->mayWriteToMemory() && !call->isNoBuiltin();
  }
  resolved.mendsComplexProduct =
      isa<CallInst>(call) && is_contained({"__mulsc3", "__muldc3"}, callee->getName());
  if (resolved.isSquareRoot || call->getIntrinsicID() == Intrinsic::sqrt)
    resolved.cost = costOfRoot;
  else
    resolved.cost = resolved.hasExactVectorForm ? 1 : costOfCall;
  return resolved;
}

} // namespace looptune
