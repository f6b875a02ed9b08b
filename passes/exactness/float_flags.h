// LLVM takes floating-point operations to have no effect but their value. So a vectoriser divides in the
// lanes that a condition leaves out, and compares vectors with an instruction that signals on a NaN where the
// scalar one does not. A program sees that as an invalid, divide-by-zero or overflow flag, or dies of SIGFPE.
#pragma once

#include "passes/model/data_flow.h"

#include <llvm/IR/Instructions.h>

namespace looptune {

/// Whether the instruction may raise one of those flags on numbers, infinities or quiet NaNs.
bool mayRaiseFlag(const llvm::Instruction &instruction);
bool hasRaisingOperation(const llvm::Loop &loop);

/// Whether the instruction is a floating-point comparison by size, which may signal on a NaN.
bool comparesBySize(const llvm::Instruction &instruction);
/// Whether any code for the comparison's block raises the invalid flag if an operand is a NaN.
bool signalsAnyway(const llvm::FCmpInst &comparison);

/// Whether each iteration of the loop that gets to its end runs the block.
bool runsInEachIteration(const llvm::BasicBlock &block, const llvm::Loop &loop,
                         const llvm::DominatorTree &dominators);

/// What is computed only for one arm of a select, in the select's block and in order. The code generator may
/// turn the select back into a branch, so it may not run in the plain build.
std::vector<llvm::Instruction *> onlyFor(const llvm::Use &arm);
/// The operands of an `and` or an `or` of tests, other than a select's arm. The plain build may make the
/// other test first, and then skip this one.
llvm::MutableArrayRef<llvm::Use> testsJoinedBy(llvm::Instruction &instruction);
bool raisesOnlyFor(const llvm::Use &test);
/// The block of the loop that the code generator may move the operation down to, since only that needs it.
llvm::BasicBlock &whereNeeded(llvm::Instruction &operation, const llvm::Loop &loop,
                              const llvm::DominatorTree &dominators);

/// Whether the instruction is a shift of integers that x86 may make through floating point, in vectors.
bool shiftsByVariable(const llvm::Instruction &instruction);
/// Whether the loop has arithmetic on 16-bit floats. x86 pads and converts them in ways that raise flags.
bool computesOnHalves(const llvm::Loop &loop);
/// Whether an innermost loop of the nest computes a number that is overwritten unread. Unrolling and
/// vectorising drop some of those operations, and their flags with them.
bool discardsResults(const llvm::Loop &nest);

/// Whether vectorising the loop, or vectorising it otherwise, could raise a flag that it does not raise now.
bool vectorsMayRaiseFlag(const llvm::Loop &loop, const llvm::DominatorTree &dominators);

} // namespace looptune
