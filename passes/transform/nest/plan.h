#pragma once

#include "passes/analysis/lanes.h"
#include "passes/analysis/nest_model.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

/// How one outer loop is to run in groups. Its values are computed in the loop's preheader.
struct NestPlan {
  enum class Kind : std::uint8_t { Vectorize, Jam };
  /// Groups of one size, which run for as long as enough iterations are left.
  struct Stage {
    unsigned size = 0;
    /// No two iterations of such a group touch one place that either writes.
    llvm::Value *isSafe = nullptr;
  };

  Kind kind = Kind::Vectorize;
  /// Why there is no plan; empty if there is.
  std::string obstacle;
  /// If that is a dependence: the store, and the access that it may meet.
  std::pair<llvm::Instruction *, llvm::Instruction *> dependence;
  llvm::BasicBlock *header = nullptr;
  NestModel model;
  llvm::Value *trips = nullptr;
  /// In the order of the model's inductions.
  std::vector<llvm::Value *> steps;
  std::vector<Stage> stages;
  /// The bytes between the addresses of neighbouring iterations, where that is the same throughout.
  llvm::DenseMap<const llvm::Instruction *, llvm::Value *> strides;
  /// Accesses through which jammed iterations hand a value on, each in its turn.
  std::vector<llvm::Instruction *> handedOn;
  /// Stores of a sum that nothing else in its loop touches. Vectors make them once, after that loop.
  std::vector<llvm::Instruction *> lateStores;
};

/// Adds instructions to the loop's preheader, and changes nothing else.
NestPlan planNest(llvm::Loop &loop, NestPlan::Kind kind, unsigned size,
                  llvm::FunctionAnalysisManager &analyses);

/// What a group's body is written from.
struct Group {
  const NestPlan &plan;
  const llvm::Loop &loop;
  const llvm::LoopInfo &loops;
  const Lanes &lanes;
  unsigned size = 0;
  /// The number of the group's first iteration, as a 64-bit integer.
  llvm::Value *first = nullptr;
  /// For each reduction, the variables that hold its partial results: one vector, or one for each iteration.
  std::vector<std::vector<llvm::AllocaInst *>> partials;
  /// The variables that hold the phis of the tail.
  std::vector<llvm::AllocaInst *> carried;
  /// Makes a variable that becomes a register afterwards.
  llvm::function_ref<llvm::AllocaInst *(llvm::Type *)> newVariable;

  /// The value of an induction in the iteration with this number, or with each of these numbers.
  llvm::Value *inductionAt(llvm::IRBuilder<> &ir, std::size_t index, llvm::Value *iteration) const;
  /// Writes the tail for each iteration in turn. `valueIn` gives what an iteration computed before its tail.
  void writeTails(llvm::IRBuilder<> &ir,
                  llvm::function_ref<llvm::Value *(llvm::Value *, unsigned)> valueIn) const;
};

/// `start + count * step`, for an integer or a pointer, or for vectors of them.
llvm::Value *advance(llvm::IRBuilder<> &ir, llvm::Value *start, llvm::Value *step, llvm::Value *count);

/// Carries over what still holds of the metadata of an access, or of a loop's latch, among other iterations.
void copyMetadata(const NestModel &model, const llvm::Instruction &from, llvm::Instruction &to);

/// Why the loop's body cannot be written in vectors; empty if it can.
std::string obstacleToVectors(const llvm::Loop &loop, const Lanes &lanes);

// These write one group's work at the builder's place, and leave the builder after it.
void writeVectors(llvm::IRBuilder<> &ir, const Group &group);
void writeJammed(llvm::IRBuilder<> &ir, const Group &group);

/// Metadata for a loop that LLVM is to leave as it is.
llvm::MDNode *untouchedLoopId(llvm::LLVMContext &context);

/// Puts the plan's stages before its loop. All analyses of the function are invalid afterwards.
void applyPlan(const NestPlan &plan, llvm::Loop &loop, const llvm::LoopInfo &loops, const Lanes &lanes);

} // namespace looptune
