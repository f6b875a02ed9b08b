// The steps of each kind of guard, which guards.cpp takes in this order. Each changes only the copy.
#pragma once

#include "passes/hint/settings.h"
#include "passes/transform/region/nest_copy.h"

#include <llvm/ADT/MapVector.h>

namespace looptune {

// No overlap, first half: overlap.cpp.

/// A load that was moved before the nest.
struct EarlyLoad {
  llvm::Value *address = nullptr;
  /// The load that it stands for in the original.
  llvm::LoadInst *source = nullptr;
};
using EarlyLoads = llvm::MapVector<llvm::Value *, EarlyLoad>;

/// Computes the nest's reloaded invariants before it. That is exact only if requireNoOverlap succeeds
/// afterwards.
EarlyLoads hoistReloads(const NestCopy &copy);

// A callee: callee.cpp.

/// The one function that a lifted nest was seen to call through pointers; empty if there is none.
std::string recordedCallee(const llvm::Loop &nest);
/// Tests that each call through a pointer goes to this function, and inlines it.
Obstacle requireCallee(const NestCopy &copy, const std::string &name, bool links);
/// Inlines the nest's direct calls of functions that its file defines.
Obstacle inlineCalls(const NestCopy &copy, bool links);
/// A copy cannot panic or throw, so such checks of the inlined functions must have been ruled out by now.
Obstacle obstacleInCalleesChecks(const NestCopy &copy);

// Checks: checks.cpp.

/// Drops the ways out of the nest that a test of ranges can rule out. False if there is none.
bool requireChecksPass(const NestCopy &copy);

// A value: values.cpp.

/// The parameters and early loads of the copy that would gain from being constants.
std::map<Invariant, llvm::Value *> invariantsOf(const NestCopy &copy, const EarlyLoads &loads);
/// Invariants that the nest lacks are passed over, since this copy of it may have constants there already.
void requireValues(const NestCopy &copy, const EarlyLoads &loads, const ValueCase &values);

// Trip counts: values.cpp.

/// `loop` is the copy's nest or a loop in it. False if its count is not known before the nest.
bool requireTrips(const NestCopy &copy, const llvm::Loop &loop, const Settings &guards);

// No overlap, second half: overlap.cpp.

/// What the nest reaches through one pointer.
struct Memory {
  /// That pointer in the original. Null for errno.
  llvm::Value *pointer = nullptr;
  /// It is made of bounds, sizes or pointers that were loaded early.
  bool reloaded = false;
};
/// What the nest stores to, and what the guard keeps apart from it.
using MemoryPairs = std::vector<std::pair<Memory, Memory>>;

/// Tests each pair of ranges that LLVM cannot tell apart, and tells it of them by alias scopes.
Obstacle requireNoOverlap(const NestCopy &copy, const EarlyLoads &loads, MemoryPairs &pairs);
/// Every other copy tests only the ranges that LLVM tells apart by their types alone, since a store may
/// change the type of memory. Where a range is not known, LLVM is made to forget the type.
void requireTypesApart(const NestCopy &copy);

// errno: square_roots.cpp.

/// The nest's calls of sqrt and sqrtf that may set errno.
std::vector<llvm::CallInst *> squareRootsIn(const llvm::Loop &nest);
/// Why the setting of errno cannot wait until the nest ends.
Obstacle obstacleToLateErrno(const NestCopy &copy);
void setErrnoLate(const NestCopy &copy);

// libm: libm.cpp.

/// The nest's functions that vectors can compute once their library is known, as knownLibmAttribute lists
/// them.
std::string libmNamesIn(const llvm::Loop &nest);
/// Tests that each of those is glibc's, and that the CPU rounds to nearest.
void requireKnownLibm(const NestCopy &copy);

// Extremes: extremes.cpp.

/// Whether the nest finds a maximum or minimum of floating-point numbers that have no sign.
bool hasExtremes(const llvm::Loop &nest);
void keepExtremesAsBits(const NestCopy &copy);

// The CPU: cpu.cpp.

/// Why the nest cannot have a copy for this level.
Obstacle obstacleToLevel(const llvm::Loop &nest, unsigned level);
/// Lets the function use the level's instructions, but round as it did.
void compileForLevel(llvm::Function &function, unsigned level, bool wantsFma);
/// Whether the function names a CPU of which it is known how it rounds a multiply-add.
bool knowsRounding(const llvm::Function &function);
/// Spells some multiply-adds of one such function as its CPU computes them, fused or not.
void pinRounding(llvm::ArrayRef<llvm::Instruction *> multiplyAdds);
void requireLevel(const NestCopy &copy, unsigned level);
/// `model` is as modelNumber.
void requireModel(const NestCopy &copy, unsigned model);

} // namespace looptune
