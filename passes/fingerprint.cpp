#include "passes/fingerprint.h"

#include "passes/extract.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/BLAKE3.h>

using namespace llvm;

namespace looptune {
namespace {

/// An assertion quotes its file and line, and inline assembly carries its place.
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
  // The module's own order depends on the rest of its file.
  for (const GlobalValue *global : reachableFrom(*kernel->getFunction(entry.getName()))) {
    if (Function *function = kernel->getFunction(global->getName())) {
      function->removeFromParent();
      kernel->getFunctionList().push_back(function);
    } else if (GlobalVariable *variable = kernel->getNamedGlobal(global->getName())) {
      variable->removeFromParent();
      kernel->insertGlobalVariable(variable);
    }
  }
  // A declaration's name says what it is, and so does that of one of LLVM's own lists.
  kernel->getFunction(entry.getName())->setName("looptune.entry");
  for (GlobalValue &global : kernel->global_values())
    if (!global.isDeclaration() && !global.getName().starts_with("llvm.") &&
        !global.getName().starts_with("looptune."))
      global.setName("");

  // Types belong to the context, so their names are only put aside.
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

std::string digest(std::string_view bytes) {
  return toHex(BLAKE3::hash<16>(arrayRefFromStringRef(StringRef(bytes))), true);
}

} // namespace looptune
