#pragma once

#include "passes/transform/emit/loops.h"
#include "passes/transform/flags/silencer.h"
#include "passes/transform/plan/recipes.h"

namespace looptune {

/// Writes single instructions for all the lanes of a group, by their recipes. Each value of the nest lives in
/// a variable, so that the control flow around it can be anything; the variables become registers afterwards.
class VectorCode {
public:
  /// A uniform value has one scalar. One that varies has a vector, and if it is regular also a scalar for its
  /// first lane, from which addresses are taken.
  struct Storage {
    llvm::AllocaInst *scalar = nullptr;
    llvm::AllocaInst *vector = nullptr;
  };

  /// The recipes' strides, as values.
  using Strides = llvm::DenseMap<const llvm::Instruction *, llvm::Value *>;

  VectorCode(llvm::IRBuilder<> &ir, const VectorBody &body, unsigned width, Variables &variables,
             Strides strides = Strides())
      : ir_(ir), body_(body), width_(width), variables_(variables), strides_(std::move(strides)) {}

  [[nodiscard]] Storage newStorage(const llvm::Value &value) const;
  Storage storageOf(const llvm::Value &value);
  llvm::Value *load(llvm::AllocaInst *variable) {
    return ir_.CreateLoad(variable->getAllocatedType(), variable);
  }
  llvm::Value *scalarOf(llvm::Value *value);
  llvm::Value *vectorOf(llvm::Value *value);

  void startGroup();
  /// The instruction is no phi and no branch. `mask` is null if all lanes run.
  void write(llvm::Instruction &instruction, llvm::Value *mask);
  /// Until the next call, which must come in the same block, what is written raises no floating-point flag in
  /// the lanes that the mask leaves out. It is null for none.
  void silenceOutside(llvm::Value *mask);
  /// Gives what a value of the loop is in the lane at hand.
  using LaneReader = llvm::function_ref<llvm::Value *(llvm::Value *)>;
  /// Writes a loop over the lanes that the mask has, which may be none. They read their values from memory.
  void forEachLane(llvm::Value *mask, llvm::function_ref<void(llvm::Value *lane, LaneReader)> writeTurn);
  /// Whether it is a row block that the lanes fill.
  [[nodiscard]] bool isInBlocks(const llvm::Instruction &instruction) const;
  /// All the trips of a block must be written in turn, with no branch between them. Without a trip, a row
  /// block goes lane by lane.
  void setTripOfBlock(std::optional<unsigned> trip) { tripOfBlock_ = trip; }

private:
  llvm::Value *writeLanes(llvm::Instruction &instruction, llvm::Value *mask);
  llvm::Value *widen(llvm::Instruction &instruction, llvm::Value *mask);
  llvm::Value *interleave(llvm::Instruction &access, llvm::Value *mask);
  llvm::Value *pack(llvm::StoreInst &store, llvm::Value *mask);
  llvm::Value *widenCall(llvm::CallInst &call);
  llvm::Value *widenAccess(llvm::Instruction &access, LaneRecipe::Form form, llvm::Value *mask);
  /// Makes an access or a call for each lane in turn, with no mask.
  llvm::Value *repeat(llvm::Instruction &instruction);
  /// The lanes that the mask leaves out are those of `others`.
  llvm::Value *callWhere(llvm::Value *mask, llvm::Instruction &call, llvm::Value *others);
  llvm::Value *computeMath(llvm::CallInst &call, llvm::Value *mask);
  llvm::Value *writeForOneLane(llvm::Instruction &instruction, llvm::Value *lane, LaneReader valueIn);
  llvm::Value *callInOrderOfErrno(llvm::Instruction &call, llvm::Value *lane, LaneReader valueIn);
  /// A place in memory that holds the vector from now on.
  llvm::AllocaInst *spill(llvm::Value *vector);
  llvm::Value *inLane(llvm::Instruction &user, llvm::Value *operand, unsigned lane);
  llvm::Value *writeRowBlock(llvm::Instruction &access, unsigned trip);
  llvm::Instruction *copyWith(llvm::Instruction &instruction,
                              llvm::function_ref<llvm::Value *(llvm::Value *)> operandOf,
                              llvm::Type *type = nullptr);
  [[nodiscard]] llvm::Type *vectorType(llvm::Type *element) const {
    return llvm::FixedVectorType::get(element, width_);
  }

  llvm::IRBuilder<> &ir_;
  const VectorBody &body_;
  unsigned width_;
  Variables &variables_;
  Strides strides_;
  llvm::DenseMap<const llvm::Value *, Storage> storage_;
  std::optional<unsigned> tripOfBlock_;
  /// For each row block, its vector in each trip, by rising address.
  llvm::DenseMap<const llvm::Instruction *, llvm::SmallVector<llvm::Value *>> columns_;
  /// The last of the group's lanes that has set errno, or 0.
  llvm::AllocaInst *failedLane_ = nullptr;
  std::optional<Silencer> silencer_;
  /// While there is a silencer: the vectors that it has seen.
  llvm::DenseMap<const llvm::Value *, llvm::Value *> inBlock_;
};

} // namespace looptune
