// Writes the code of the terms and conditions that guards and plans have.
#pragma once

#include "passes/model/condition.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace looptune {

/// Each thing is written once, and none of its values is poison.
class TestWriter {
public:
  /// The code goes before `place`.
  TestWriter(llvm::ScalarEvolution &evolution, llvm::Instruction &place)
      : expander_(evolution, ""), ir_(&place) {}
  TestWriter(const TestWriter &) = delete;
  TestWriter &operator=(const TestWriter &) = delete;

  llvm::Value *write(const Expression &expression);
  /// In its own type.
  llvm::Value *write(const llvm::SCEV *value);

private:
  llvm::Value *writeNew(const Expression::Node &node);
  llvm::Value *frozen(llvm::Value *value);

  llvm::SCEVExpander expander_;
  llvm::IRBuilder<> ir_;
  /// By node or by SCEV.
  llvm::DenseMap<const void *, llvm::Value *> written_;
  /// Keeps the nodes, whose addresses are keys, from being freed.
  std::vector<Expression> kept_;
};

} // namespace looptune
