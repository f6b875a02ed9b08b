#include "passes/ir/identity.h"

#include "passes/hint/spelling.h"
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/source/symbols/rust_symbol.h"
#include "passes/source/symbols/symbol_name.h"
#include "support/llvm_release.h"
#include "support/target/target.h"

#include <llvm-c/Core.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/BLAKE3.h>

using namespace llvm;

namespace looptune {
namespace {

/// A digest of some blocks that does not depend on names, source locations or the rest of their function.
class Code {
public:
  template <typename Blocks>
  explicit Code(const Blocks &blocks) {
    for (const BasicBlock *block : blocks) {
      add(numberOf(block));
      for (const Instruction &instruction : *block)
        addInstruction(instruction);
    }
    text = digest(text);
  }

  std::string text;
  SetVector<const Function *> callees;

private:
  void add(std::uint64_t number) { text.append(std::to_string(number)).push_back(' '); }
  void add(StringRef word) { text.append(word).push_back(' '); }
  unsigned numberOf(const Value *value) { return numbers_.try_emplace(value, numbers_.size()).first->second; }

  void addType(const Type *type) {
    add(type->getTypeID());
    add(type->isArrayTy() ? type->getArrayNumElements() : type->getPrimitiveSizeInBits().getKnownMinValue());
    add(type->getNumContainedTypes());
    for (const Type *part : type->subtypes())
      addType(part);
  }

  /// Whether the slot holds a `restrict` parameter. An unoptimised loop sees only a parameter's stack slot.
  static bool holdsRestrictPointer(const Value &slot) {
    return any_of(slot.users(), [](const User *user) {
      const auto *parameter = isa<StoreInst>(user) ? dyn_cast<Argument>(user->getOperand(0)) : nullptr;
      return parameter && parameter->hasNoAliasAttr();
    });
  }

  void addOperand(const Value *value) {
    if (const auto *wrapper = dyn_cast<Function>(value);
        wrapper && wrapper->hasFnAttribute(standsForAttribute))
      value =
          wrapper->getParent()->getFunction(wrapper->getFnAttribute(standsForAttribute).getValueAsString());
    const auto *global = dyn_cast<GlobalValue>(value);
    if (const auto *function = dyn_cast<Function>(value))
      callees.insert(function);
    // A closure's name tells apart the instantiations that call it.
    if (const std::string path = global ? rustPath(global->getName()) : ""; !path.empty()) {
      add(path);
    } else if (global && !global->hasLocalLinkage()) {
      add(global->getName());
    } else if (const auto *integer = dyn_cast<ConstantInt>(value)) {
      add(toString(integer->getValue(), 16, false));
    } else if (const auto *real = dyn_cast<ConstantFP>(value)) {
      add(toString(real->getValue().bitcastToAPInt(), 16, false));
    } else if (const auto *data = dyn_cast<ConstantDataSequential>(value)) {
      add(data->getRawDataValues());
    } else if (const auto *constant = dyn_cast<Constant>(value); constant && !global) {
      add(constant->getValueID());
      for (const Value *operand : constant->operand_values())
        addOperand(operand);
    } else {
      const bool isNew = !numbers_.contains(value);
      add("%" + std::to_string(numberOf(value)));
      if (isNew && isa<AllocaInst>(value) && holdsRestrictPointer(*value))
        add("restrict");
    }
    addType(value->getType());
  }

  void addInstruction(const Instruction &instruction) {
    add(numberOf(&instruction));
    add(instruction.getOpcodeName());
    addType(instruction.getType());
    // These are the fast-math, no-wrap and inbounds flags.
    add(instruction.getRawSubclassOptionalData());
    add((instruction.isVolatile() ? 1 : 0) + (instruction.isAtomic() ? 2 : 0));
    if (const auto *comparison = dyn_cast<CmpInst>(&instruction))
      add(comparison->getPredicate());
    else if (const auto *address = dyn_cast<GetElementPtrInst>(&instruction))
      addType(address->getSourceElementType());
    else if (const auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction))
      addOperand(shuffle->getShuffleMaskForBitcode());
    else if (const auto *choice = dyn_cast<SwitchInst>(&instruction))
      for (const auto &each : choice->cases())
        addOperand(each.getCaseValue());
    if (const MDNode *tag = instruction.getMetadata(LLVMContext::MD_tbaa))
      add(StringRef(propertyKey(tag->getOperand(1))));
    // The operands of a noreturn call are skipped, because a failure report quotes its file and line.
    const auto *call = dyn_cast<CallBase>(&instruction);
    if (!call || !call->doesNotReturn())
      for (const Value *operand : instruction.operand_values())
        addOperand(operand);
  }

  DenseMap<const Value *, unsigned> numbers_;
};

/// A digest of the nest and of all that it calls. `functions` caches the code of the callees.
std::string digestOf(const Loop &nest, std::map<const Function *, Code> &functions) {
  const Function &owner = *nest.getHeader()->getParent();
  const Code own(make_filter_range(make_pointer_range(owner),
                                   [&](const BasicBlock *block) { return nest.contains(block); }));
  std::string all = own.text + owner.getFnAttribute(dependsOnAttribute).getValueAsString().str();
  SetVector<const Function *> reached = own.callees;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Function *callee = reached[next];
    // An inline function is compiled in many files, and only one of them has an ordinary function's body.
    // Clang gives a parallel region other code under -g.
    if (callee->isDeclaration() || callee == &owner || callee->getName().contains(release::parallelRegion) ||
        (owner.isWeakForLinker() && callee->hasExternalLinkage()))
      continue;
    const Code &code = functions.try_emplace(callee, make_pointer_range(*callee)).first->second;
    all += code.text;
    reached.insert_range(code.callees);
  }
  return digest(all);
}

} // namespace

std::string identityName(const Function &function) {
  if (std::string path = rustPath(function.getName()); !path.empty())
    return path;
  const StringRef name = function.getName();
  for (const StringRef mark : {StringRef(sectionMark), StringRef(release::parallelRegion)})
    if (const std::size_t at = name.find(mark); at != StringRef::npos)
      return name.take_front(at + mark.size()).str();
  return name.str();
}

std::string digestOfCode(const Function &function) {
  return Code(make_pointer_range(function)).text;
}

void forEachIdentity(Module &module, const std::string &file, function_ref<bool(const Function &)> wanted,
                     function_ref<void(Loop &, const LoopIdentity &)> visit) {
  constexpr std::size_t codeDigits = 16;
  std::map<const Function *, Code> callees;
  std::map<LoopIdentity, unsigned> counts;
  for (Function &function : module) {
    if (function.isDeclaration() || !wanted(function))
      continue;
    // rustc orders instantiations by their hashes, so those that are alike have one identity.
    if (isRust(module))
      counts.clear();
    const LoopInfo loops{DominatorTree(function)};
    std::string nest;
    unsigned position = 0;
    // `visit` may change a loop, so all identities are computed first.
    std::vector<std::pair<Loop *, LoopIdentity>> named;
    for (Loop *loop : loops.getLoopsInPreorder()) {
      if (loop->isOutermost()) {
        nest = digestOf(*loop, callees);
        position = 0;
      }
      const std::string code =
          digest(nest + std::to_string(position++) + toLlvm(readHint(loop->getLoopID())));
      LoopIdentity identity{identityName(function), file, code.substr(0, codeDigits)};
      identity.ordinal = counts[identity]++;
      named.emplace_back(loop, std::move(identity));
    }
    for (const auto &[loop, identity] : named)
      visit(*loop, identity);
  }
}

bool isInternal(const Function &function) {
  return function.hasLocalLinkage() && !isFortran(*function.getParent());
}

std::string digest(std::string_view bytes) {
  return toHex(BLAKE3::hash<16>(arrayRefFromStringRef(StringRef(bytes))), true);
}

std::string llvmVersion() {
  std::array<unsigned, 3> parts{};
  LLVMGetVersion(parts.data(), &parts[1], &parts[2]);
  return std::to_string(parts[0]) + "." + std::to_string(parts[1]) + "." + std::to_string(parts[2]);
}

bool compilerMayUse(StringRef feature) {
  return any_of(hostTarget.instructionSets, [&](StringRef prefix) { return feature.starts_with(prefix); });
}

} // namespace looptune
