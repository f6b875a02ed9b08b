// All that looptune knows of the functions of libm and of LLVM's arithmetic intrinsics.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <string>

namespace looptune {

/// The functions that vector_math.h computes.
enum class MathFunction : std::uint8_t { None, Sqrt, Exp, Log, Pow, Sin, Cos };

/// An attribute of a guarded copy. It lists the functions, by libm's names, that its guard has found to be
/// glibc's.
constexpr const char *knownLibmAttribute = "looptune-known-libm";

/// Of an instruction that is no such call, nothing is known.
struct ResolvedCall {
  enum class Errno : std::uint8_t { Unknown, OnlyRange, Several };

  /// What it may set errno to, if that is all the memory that it touches and it can run lane by lane.
  Errno errnoValues = Errno::Unknown;
  /// In float or double. `Sqrt` is only the library's, which differs from the CPU's in that it may set errno.
  MathFunction function = MathFunction::None;
  /// Vectors can give its result in most lanes, here.
  bool hasVectorMath = false;
  /// The same intrinsic on vectors gives each lane the same bits.
  bool hasExactVectorForm = false;
  /// IEEE 754 does not fix its result, and LLVM computes it for constants in a way of its own.
  bool foldsInexactly = false;
  /// It redoes a product of complex numbers that came out as NaNs. It has no effect.
  bool mendsComplexProduct = false;
  /// Roughly, in additions.
  unsigned cost = 0;
};

ResolvedCall resolveCall(const llvm::Instruction &instruction);

/// As "expf", for a call that has a `function`.
std::string libmNameOf(const llvm::Instruction &call);

} // namespace looptune
