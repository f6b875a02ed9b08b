// The test that the rows of a table of pointers, as in `float **b` or a vector of vectors, lie apart from
// what a nest stores. Rows are often allocated in turn with other arrays, so each is tested by itself.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// `count` pointers, at least one, of which the first is at `first` and each next `step` bytes further.
struct Table {
  llvm::Value *first = nullptr;
  llvm::Value *step = nullptr;
  llvm::Value *count = nullptr;
};

/// Whether no pointer of the table is above `low` and below `high`. The table is read only if `valid` holds.
llvm::Value *hasNoRowBetween(llvm::IRBuilderBase &ir, const Table &table, llvm::Value *low, llvm::Value *high,
                             llvm::Value *valid);

} // namespace looptune
