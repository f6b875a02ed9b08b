#include "passes/extract/fingerprint.h"

#include "passes/extract/kernel.h"
#include "passes/ir/identity.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// Removes the file and line that an assertion quotes, and the source location of inline assembly.
void dropPlaces(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      continue;
    call->setMetadata("srcloc", nullptr);
    const Function *callee = call->getCalledFunction();
    if (callee && (callee->getName() == "__assert_fail" || callee->getName().contains("glibcxx_assert_fail")))
      for (Use &argument : call->args())
        argument.set(Constant::getNullValue(argument->getType()));
  }
}

void dropLocalNames(Function &function) {
  for (Argument &argument : function.args())
    argument.setName("");
  for (BasicBlock &block : function) {
    block.setName("");
    for (Instruction &instruction : block)
      instruction.setName("");
  }
}

} // namespace

std::string fingerprint(const Function &entry) {
  const std::unique_ptr<Module> kernel = extractKernel(entry);
  StripDebugInfo(*kernel);
  kernel->setModuleIdentifier("");
  kernel->setSourceFileName("");
  for (const char *name : {"llvm.ident", "llvm.commandline"})
    if (NamedMDNode *node = kernel->getNamedMetadata(name))
      kernel->eraseNamedMetadata(node);
  for (Function &function : *kernel) {
    dropPlaces(function);
    dropLocalNames(function);
    function.setComdat(nullptr);
  }
  for (GlobalVariable &variable : make_early_inc_range(kernel->globals())) {
    variable.setComdat(nullptr);
    if (variable.hasPrivateLinkage() && variable.use_empty())
      variable.eraseFromParent();
  }
  // Globals are sorted by first use, because their order in the module depends on the rest of the file.
  for (const GlobalValue *global : reachableFrom(*kernel->getFunction(entry.getName()))) {
    if (Function *function = kernel->getFunction(global->getName())) {
      function->removeFromParent();
      kernel->getFunctionList().push_back(function);
    } else if (GlobalVariable *variable = kernel->getNamedGlobal(global->getName())) {
      variable->removeFromParent();
      kernel->insertGlobalVariable(variable);
    }
  }
  // Declarations and LLVM's own lists keep their names, which are what identifies them.
  kernel->getFunction(entry.getName())->setName("looptune.entry");
  for (GlobalValue &global : kernel->global_values())
    if (!global.isDeclaration() && !global.getName().starts_with("llvm.") &&
        !global.getName().starts_with("looptune."))
      global.setName("");

  // Types belong to the shared context, so their names are restored after printing.
  std::vector<std::pair<StructType *, std::string>> typeNames;
  for (StructType *type : kernel->getIdentifiedStructTypes()) {
    typeNames.emplace_back(type, type->getName());
    type->setName("");
  }
  std::string text;
  raw_string_ostream(text) << *kernel;
  for (const auto &[type, name] : typeNames)
    type->setName(name);
  return digest(text);
}

} // namespace looptune
