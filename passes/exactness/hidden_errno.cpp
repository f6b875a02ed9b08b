#include "passes/exactness/hidden_errno.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr const char *usesErrnoKey = "looptune.uses_errno";

} // namespace

void noteErrnoUse(Module &module) {
  // With -fno-math-errno the front end writes the operations itself, and declares none of these.
  for (const std::string name : {"log", "log2", "log10", "fmod"})
    for (const char *suffix : {"", "f", "l"})
      if (const Function *declared = module.getFunction(name + suffix);
          declared && !declared->doesNotAccessMemory())
        // A linker drops named metadata that is empty.
        return module.getOrInsertNamedMetadata(usesErrnoKey)
            ->addOperand(MDNode::get(module.getContext(), {}));
}

bool hidesErrno(const BasicBlock *block) {
  return block->getModule()->getNamedMetadata(usesErrnoKey) && any_of(*block, [](const Instruction &each) {
           const auto *call = dyn_cast<IntrinsicInst>(&each);
           return each.getOpcode() == Instruction::FRem ||
                  (call &&
                   is_contained({Intrinsic::log, Intrinsic::log2, Intrinsic::log10}, call->getIntrinsicID()));
         });
}

} // namespace looptune
