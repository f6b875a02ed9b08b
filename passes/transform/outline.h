// What a nest must take with it into a function of its own, be that a lifted kernel or a guarded copy.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Attributes.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// The values that a nest takes from its function.
struct Boundary {
  llvm::SetVector<llvm::Value *> parameters;
  /// These are recomputed in the copy, operands first, so that LLVM sees how addresses and bounds relate.
  llvm::SetVector<llvm::Instruction *> recomputed;
};
Boundary boundaryOf(const llvm::Loop &nest);

/// What is known of a value, as the attributes of a parameter.
llvm::AttributeSet factsOf(llvm::Value &value, llvm::ScalarEvolution &evolution,
                           const llvm::DataLayout &layout);

/// Copies the attributes that steer code generation. The others describe the old body.
void copyCodeAttributes(const llvm::Function &from, llvm::Function &to);

/// Records, as alias scopes on the copies of a nest's accesses, which of them LLVM knows not to alias. LLVM
/// infers that from allocations, `restrict` and escapes elsewhere in the function. Without the scopes the
/// copy would get runtime checks that the program lacks.
void copyAliasFacts(const llvm::Loop &nest, llvm::AAResults &aliases, llvm::ValueToValueMapTy &copies);

} // namespace looptune
