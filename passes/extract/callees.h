// The functions that a lifted nest takes along, and how its calls reach them.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

struct Callees {
  /// `symbols` name what the nest was seen to call through pointers.
  Callees(const llvm::Loop &nest, llvm::ArrayRef<std::string> symbols);

  /// In the nest's module, makes each call of a borrowed function go to its body, and each call through a
  /// pointer to a dispatcher. `copies` leads from the program to that module.
  void connect(llvm::Module &lifted, llvm::ValueToValueMapTy &copies) const;

  /// The nearest first, and no more than compiles quickly.
  llvm::SetVector<const llvm::Function *> bodies;
  /// For each target, the function whose address a pointer holds, and its body.
  std::vector<std::pair<const llvm::Function *, const llvm::Function *>> targets;
};

} // namespace looptune
