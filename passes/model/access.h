// Where a load or a store goes as a loop runs, and at what distance two of them meet.
#pragma once

#include <llvm/Analysis/MemoryLocation.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

namespace looptune {

/// An address as `start`, plus `stride` for each iteration of a loop, plus a step for each loop inside that.
/// All are 64-bit integers that the loop does not change.
struct LinearAddress {
  const llvm::SCEV *start = nullptr;
  const llvm::SCEV *stride = nullptr;
  std::vector<std::pair<const llvm::Loop *, const llvm::SCEV *>> inner;
  /// It holds only if some narrower index does not wrap.
  bool assumesNoWrap = false;
};

struct Access {
  /// A load through a pointer that the nest takes from a table, as in `b[k][j]` of a `float **b`.
  struct Row {
    llvm::LoadInst *pointer = nullptr;
    /// Where that is loaded from. Every address of this recurrence is sure to be read.
    const llvm::SCEVAddRecExpr *table = nullptr;
    /// From the pointer, in bytes.
    const llvm::SCEV *offset = nullptr;
    /// The same, if it is linear.
    std::optional<LinearAddress> linear;
  };

  /// `instruction` must have an address, and `loop` must contain it. The last two members stay empty.
  static Access of(llvm::Instruction &instruction, const llvm::Loop &loop, llvm::ScalarEvolution &evolution);
  /// The same, but its linear address is the offset from its base, so that a pointer need not be a number.
  static Access fromBase(llvm::Instruction &instruction, const llvm::Loop &loop,
                         llvm::ScalarEvolution &evolution);

  [[nodiscard]] bool isSurelyLinear() const { return linear && !linear->assumesNoWrap; }
  /// The stride in elements, if it is 1 or -1. Otherwise 0.
  [[nodiscard]] int direction() const;

  llvm::Instruction *instruction = nullptr;
  const llvm::SCEV *address = nullptr;
  std::optional<LinearAddress> linear;
  /// In bytes. Only that of a `memset` may be other than a constant.
  const llvm::SCEV *size = nullptr;
  std::optional<Row> row;
  /// All that it may touch in any iteration. Nothing if it goes through a pointer that changes, other than a
  /// row's.
  std::optional<llvm::MemoryLocation> array;
};

/// `address` is that of `access`, or a part of it.
std::optional<LinearAddress> linearise(const llvm::SCEV *address, const llvm::Instruction &access,
                                       const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/// By how many iterations one access follows another where the two touch one byte. With `a[i] = a[i - 2]`,
/// the load follows the store by 2, and the store follows the load by -2. If they never meet, `least` is
/// above `most`.
struct Distances {
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// Otherwise it holds only if each iteration keeps within its stride, which a test must show.
  bool isProved = true;
};

/// By how much `other` follows `one`, which may be in another loop. Nothing unless they have one stride, and
/// start a constant number of bytes or of strides apart.
std::optional<Distances> distancesBetween(const Access &one, const Access &other,
                                          llvm::ScalarEvolution &evolution);

/// All that the load may read, if it takes integers of up to 32 bits from a small constant table. Otherwise
/// empty.
std::vector<std::int64_t> entriesOfTable(llvm::LoadInst &load);

/// Where a load, a store or a `memset` goes. Null for any other instruction.
llvm::Value *addressOf(llvm::Instruction &instruction);
/// The array or the pointer that such an access goes to.
llvm::Value &objectOf(llvm::Instruction &access);

} // namespace looptune
