// A call that is too long to time whole is *shortened*: its outermost loops stop after a *limit* of
// iterations. The loops inside them keep their sizes and strides, and so touch as much memory as in a whole
// call. Where those grow, as in a triangle, the loop first *skips* iterations, so that typical ones are
// timed.
#pragma once

#include "passes/ir/catalog.h"

#include <llvm/Support/Error.h>

#include <set>

namespace looptune {

/// The host's array of 64-bit limits, in which 0 is no limit.
constexpr const char *limitsSymbol = "looptune.limits";
/// The same for the iterations to skip.
constexpr const char *skipsSymbol = "looptune.skips";

/// Makes a lifted nest stop at the limit that it is called with.
llvm::Error shortenLifted(llvm::Module &lifted);

/// The loops that cannot have a limit, since they test neither at their start nor at their end.
std::set<LoopKey> loopsWithoutTest(llvm::Module &kernel);
/// Gives each of these loops of an unoptimised kernel a limit, from the host's array in the same order.
/// With `skipping`, those that test at their start also get a skip.
void shortenLoops(llvm::Module &kernel, llvm::ArrayRef<LoopKey> keys, bool skipping);

} // namespace looptune
