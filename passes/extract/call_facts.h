// A static function is compiled for its calls, and may then be twice as fast as one that anyone could call.
// A kernel must know what those calls tell LLVM, or its default is not the one that ships.
//
// To find that out, each function gets a probe: an opaque call that takes its arguments. The module is then
// simplified as in a build, which leaves a probe wherever a copy of the function ends up. In
//
//     static void scale(float *out, const float *in, int n) { ... }
//     int main(void) { float a[500], b[500]; ...; scale(a, b, 500); }
//
// the only probe is in main. Its `n` is 500, and its pointers lead to different arrays.
#pragma once

#include "passes/ir/pipeline.h"

#include <map>
#include <set>

namespace looptune {

/// What holds in every compiled copy of a function. Arguments go by their numbers in the IR.
struct CallFacts {
  /// The bits of each integer or floating-point argument that has one value.
  std::map<unsigned, std::uint64_t> constants;
  /// The pointers that lead to an array of their own.
  std::set<unsigned> apart;
};

/// The facts of those of `functions` that no other file can call. They must be of one unoptimised module.
std::map<const llvm::Function *, CallFacts> findCallFacts(llvm::ArrayRef<const llvm::Function *> functions,
                                                          const Pipeline &pipeline);

void assume(llvm::Function &function, const CallFacts &facts);

} // namespace looptune
