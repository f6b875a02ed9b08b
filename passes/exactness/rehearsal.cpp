#include "passes/exactness/rehearsal.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {

std::unique_ptr<Rehearsal> Rehearsal::of(ArrayRef<const Function *> functions,
                                         const PipelineOptions &options) {
  const Module &module = *functions.front()->getParent();
  Expected<Pipeline> pipeline = Pipeline::create(module.getTargetTriple(), options);
  if (!pipeline) {
    consumeError(pipeline.takeError());
    return nullptr;
  }
  auto made = std::make_unique<Rehearsal>(std::move(*pipeline), module.getContext());
  made->module_ = CloneModule(module, made->copies_);
  // The others keep their bodies, which tell LLVM who else touches the module's variables.
  const SmallPtrSet<const Function *, 8> wanted(from_range, functions);
  for (const Function &function : module)
    if (Function &copy = made->copyOf(function); !function.isDeclaration() && !wanted.contains(&function)) {
      copy.removeFnAttr(Attribute::AlwaysInline);
      copy.addFnAttr(Attribute::NoInline);
      copy.addFnAttr(Attribute::OptimizeNone);
    }
  return made;
}

} // namespace looptune
