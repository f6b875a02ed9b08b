#include "passes/calls/resolver.h"

#include <llvm/ADT/StringExtras.h>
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
  return is_contained({"log", "log2", "log10", "log1p", "pow", "sin", "cos", "tan", "asin", "acos", "atan2",
                       "fmod", "sqrt"},
                      name)
             ? Errno::Several
             : Errno::Unknown;
}

/// In the order of MathFunction.
constexpr std::array<StringLiteral, 7> mathNames{"", "sqrt", "exp", "log", "pow", "sin", "cos"};

MathFunction mathFunctionOf(const CallBase &call, StringRef name) {
  if (call.getIntrinsicID() != Intrinsic::not_intrinsic)
    name = Intrinsic::getBaseName(call.getIntrinsicID()).split('.').second;
  const auto *const found = find(mathNames, name);
  return found == mathNames.end() || (name == "sqrt" && !call.mayWriteToMemory()) || call.isNoBuiltin() ||
                 !(call.getType()->isFloatTy() || call.getType()->isDoubleTy())
             ? MathFunction::None
             : static_cast<MathFunction>(found - mathNames.begin());
}

std::string nameOf(MathFunction function, const Type &type) {
  return mathNames.at(static_cast<std::size_t>(function)).str() + (type.isFloatTy() ? "f" : "");
}

bool isKnownToBeGlibcs(MathFunction function, const CallBase &call) {
  const StringRef known = call.getFunction()->getFnAttribute(knownLibmAttribute).getValueAsString();
  return function != MathFunction::None && is_contained(split(known, ','), nameOf(function, *call.getType()));
}

} // namespace

std::string libmNameOf(const Instruction &call) {
  return nameOf(resolveCall(call).function, *call.getType());
}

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
    resolved.function = mathFunctionOf(*call, name);
    resolved.hasVectorMath =
        resolved.function == MathFunction::Sqrt || isKnownToBeGlibcs(resolved.function, *call);
  }
  resolved.mendsComplexProduct =
      isa<CallInst>(call) && is_contained({"__mulsc3", "__muldc3"}, callee->getName());
  if (resolved.function == MathFunction::Sqrt || call->getIntrinsicID() == Intrinsic::sqrt)
    resolved.cost = costOfRoot;
  else
    resolved.cost = resolved.hasExactVectorForm ? 1 : costOfCall;
  return resolved;
}

} // namespace looptune
