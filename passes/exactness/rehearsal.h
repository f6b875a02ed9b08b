// A rehearsal asks LLVM what it would do, by letting it work on a scratch copy of the module.
#pragma once

#include "passes/ir/pipeline.h"
#include "passes/ir/remarks.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

class Rehearsal {
public:
  /// Only these functions, which must be of one module, are going to be optimised. Null if LLVM has no such
  /// target.
  static std::unique_ptr<Rehearsal> of(llvm::ArrayRef<const llvm::Function *> functions,
                                       const PipelineOptions &options);

  [[nodiscard]] llvm::Module &module() const { return *module_; }
  [[nodiscard]] const Pipeline &pipeline() const { return pipeline_; }
  /// What LLVM has done to the loops that have keys.
  [[nodiscard]] const std::map<LoopKey, LoopEffect> &effects() const { return remarks_.effects; }
  /// Only until a pass has run.
  template <typename Kind>
  [[nodiscard]] Kind &copyOf(const Kind &original) const {
    return *llvm::cast<Kind>(copies_.lookup(&original));
  }

  Rehearsal(Pipeline pipeline, llvm::LLVMContext &context)
      : pipeline_(std::move(pipeline)), remarks_(context) {}

private:
  Pipeline pipeline_;
  /// Keeps LLVM's remarks and warnings from the user.
  Remarks remarks_;
  std::unique_ptr<llvm::Module> module_;
  llvm::ValueToValueMapTy copies_;
};

} // namespace looptune
