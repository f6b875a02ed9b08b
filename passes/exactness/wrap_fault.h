// LLVM 22's vectoriser tests at run time that narrow indices do not wrap, but takes the test of a wider index
// to cover a narrower one (llvm/llvm-project 191382). So it computes this wrongly for n above 8:
//
//   for (unsigned i = 0; i < n; i++) out[i] = in[i & 7];      // n is a size_t
//
// A hint or a guard must not lead the vectoriser to such a loop.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Whether an innermost loop would need tests against wrapping at more than one width.
bool meetsWrapFault(const llvm::Loop &loop);
/// The same for the loop that the nest becomes if the loops inside it are unrolled away.
bool meetsWrapFaultOnceUnrolled(const llvm::Loop &nest);

} // namespace looptune
