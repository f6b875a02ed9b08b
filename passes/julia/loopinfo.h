#pragma once

namespace llvm {
class Function;
}

namespace looptune {

/// Gives effect to Julia's loopinfo, in both its forms: strings in a loop's ID, and the older call of
/// `julia.loopinfo_marker`. `julia.simdloop` lets the loop's reductions reassociate, `julia.ivdep` marks its
/// accesses parallel, and every other node stays as it is. A marker outside any loop is dropped with a
/// warning.
void lowerLoopinfo(llvm::Function &function);

} // namespace looptune
