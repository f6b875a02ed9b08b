// All that looptune knows of the functions of libm and of LLVM's arithmetic intrinsics.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Of an instruction that is no such call, nothing is known.
struct ResolvedCall {
  enum class Errno : std::uint8_t { Unknown, OnlyRange, Several };

  /// What it may set errno to, if that is all the memory that it touches and it can run lane by lane.
  Errno errnoValues = Errno::Unknown;
  /// It is sqrt or sqrtf, which differs from the CPU's instruction only in that it may set errno.
  bool isSquareRoot = false;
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

} // namespace looptune
