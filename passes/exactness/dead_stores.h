// Once a loop is unrolled or vectorised, LLVM sees which stores a later one overwrites, and drops them with
// the operations that computed their values.
#pragma once

#include "passes/model/data_flow.h"

namespace looptune {

/// The most iterations that -O3 unrolls completely, for a body of three instructions.
constexpr unsigned mostFullyUnrolled = 100;

/// The stores of an innermost loop that this iteration or a near one overwrites before any load names them.
Instructions overwrittenStores(const llvm::Loop &loop);

/// Whether the loop computes a number only for its next iteration, and may be unrolled away. The last such
/// number is then never computed.
bool mayDropLastUpdate(const llvm::Loop &loop);

/// Whether the loop may be unrolled away, after which LLVM could see that some of the numbers which it stores
/// are never read: a later store overwrites them, or they lie in a local array that becomes registers.
bool mayLeaveResultsUnread(const llvm::Loop &loop);

/// What the loop needs for its effects, its branches and its next iteration, if it does not need these
/// stores. `passesOn` says whether an instruction needs an operand, which by default it does.
Instructions
neededIn(const llvm::Loop &loop, const Instructions &overwritten = {},
         llvm::function_ref<bool(const llvm::Instruction &, const llvm::Instruction &)> passesOn = nullptr);

/// Whether only the last iteration of a loop around this one needs a number that it computes, and LLVM may
/// see that: once it has unrolled this loop away, or has unrolled that one a few times.
bool isRepeatedInVain(const llvm::Loop &loop);

} // namespace looptune
