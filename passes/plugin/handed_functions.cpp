#include "passes/plugin/handed_functions.h"

#include "passes/ir/identity.h"
#include "passes/plugin/interposition.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

bool isIdentifier(StringRef text) {
  return !text.empty() && all_of(text, [](char letter) { return isAlnum(letter) || letter == '_'; });
}

/// A part of a C++ function's name. For a C function it is the whole name.
std::string partOfName(const GlobalValue &function,
                       char *(ItaniumPartialDemangler::*part)(char *, std::size_t *) const) {
  std::string symbol = function.getName().str();
  ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || demangler.partialDemangle(symbol.c_str()))
    return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text((demangler.*part)(nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

/// Clang makes such a function for a part of another, as for a parallel region.
bool isOutlined(const Function &function) {
  return function.hasLocalLinkage() && function.getName().contains('.');
}

bool canBeEntry(const Function &function) {
  const std::string name = partOfName(function, &ItaniumPartialDemangler::getFunctionName);
  // GCC takes no attribute after the name of a constructor, and gives a static function no ABI tag.
  if (isConstructorOrDestructor(function) ||
      (function.hasLocalLinkage() && StringRef(name).contains("[abi:")))
    return false;
  return isIdentifier(identifierOf(function)) && !function.hasAvailableExternallyLinkage() &&
         !function.hasFnAttribute(Attribute::AlwaysInline) && !involvesUnnamedType(function) &&
         !name.starts_with("std::") && !name.starts_with("__gnu_cxx::");
}

/// Whether the other compiler's object is sure to have the function, for clang's code to call.
bool canStay(const Function &function) {
  return !function.hasFnAttribute(Attribute::AlwaysInline) &&
         (function.hasLocalLinkage() ? !nameAtEndOfFile(function).empty()
                                     : !function.isDiscardableIfUnused());
}

} // namespace

std::string identifierOf(const Function &function) {
  return partOfName(function, &ItaniumPartialDemangler::getFunctionBaseName);
}

bool isConstructorOrDestructor(const Function &function) {
  const std::string symbol = function.getName().str();
  ItaniumPartialDemangler demangler;
  return !demangler.partialDemangle(symbol.c_str()) && demangler.isCtorOrDtor();
}

bool involvesUnnamedType(const Function &function) {
  const std::string name = demangle(function.getName());
  return any_of(std::array{"$_", "'lambda", "'unnamed"},
                [&](StringRef word) { return StringRef(name).contains(word); });
}

std::string nameAtEndOfFile(const GlobalValue &value) {
  const std::string whole = isa<Function>(value)
                                ? partOfName(value, &ItaniumPartialDemangler::getFunctionName)
                                : demangle(value.getName());
  SmallVector<StringRef> parts;
  StringRef(whole).split(parts, "::");
  erase(parts, "(anonymous namespace)");
  // A function with a scope may be a member, whose address is no plain pointer.
  return all_of(parts, isIdentifier) && (parts.size() == 1 || !isa<Function>(value)) ? join(parts, "::") : "";
}

const std::vector<HandedFunctionFinder::Call> &HandedFunctionFinder::callsIn(Function &function) {
  const auto [known, isNew] = calls_.try_emplace(&function);
  if (!isNew)
    return known->second;
  const LoopInfo loops{DominatorTree(function)};
  const auto add = [&](Function *callee, const CallBase &call) {
    if (callee && !callee->isDeclaration() && !callee->isInterposable())
      known->second.push_back({callee, loops.getLoopFor(call.getParent()) != nullptr, call.isIndirectCall()});
  };
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    if (!call)
      continue;
    add(call->getCalledFunction(), *call);
    for (Value *argument : call->args())
      if (auto *region = dyn_cast<Function>(argument); region && isOutlined(*region))
        add(region, *call);
    if (call->isIndirectCall())
      for (Function &each : *function.getParent())
        add(each.getFunctionType() == call->getFunctionType() ? &each : nullptr, *call);
  }
  return known->second;
}

HandedFunctions HandedFunctionFinder::find(Function &owner, function_ref<bool(const Function &)> isGuessed) {
  HandedFunctions found;
  found.all.insert(&owner);
  for (std::size_t next = 0; next < found.all.size(); ++next) {
    Function *function = found.all[next];
    if (canBeEntry(*function)) {
      found.entries.insert(function);
      continue;
    }
    for (const Use &use : function->uses())
      if (auto *call = dyn_cast<CallBase>(use.getUser());
          call && (call->isCallee(&use) || isOutlined(*function)))
        found.all.insert(call->getFunction());
  }
  // Each function, with whether a loop calls it. Only there does inlining pay.
  SetVector<std::pair<Function *, unsigned>> reached;
  for (Function *function : found.all)
    reached.insert({function, 0});
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto [function, isInLoop] = reached[next];
    found.all.insert(function);
    for (const Call &call : callsIn(*function)) {
      const bool repeats = isInLoop != 0 || call.inLoop;
      const bool gains =
          repeats && !call.callee->hasFnAttribute(Attribute::NoInline) && !call.callee->doesNotReturn();
      if (call.throughPointer ? gains && isGuessed(*call.callee) : gains || !canStay(*call.callee))
        reached.insert({call.callee, repeats ? 1 : 0});
    }
  }
  return found;
}

void tieLoopsToHandedCode(Module &module) {
  // This decides which functions may be inlined, and so are handed over.
  weakenReplaceableFunctions(module);
  HandedFunctionFinder finder;
  std::map<const Function *, std::string> digests;
  for (Function &function : module) {
    if (function.isDeclaration() || LoopInfo(DominatorTree(function)).empty())
      continue;
    std::set<std::string> parts;
    for (const Function *each : finder.find(function, [](const Function &) { return true; }).all) {
      if (!digests.contains(each))
        digests[each] = digestOfCode(*each);
      parts.insert(digests[each]);
    }
    function.addFnAttr(dependsOnAttribute, digest(join(parts, "")));
  }
}

} // namespace looptune
