#include "passes/extract/lift.h"

#include "passes/extract/callees.h"
#include "passes/extract/globals.h"
#include "passes/extract/lending.h"
#include "passes/formats/recording.h"
#include "passes/ir/catalog.h"
#include "passes/transform/outline.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

/// Moves the copy of a nest out of the copy of its function.
class Carver {
public:
  Carver(const Loop &nest, const Boundary &boundary, ValueToValueMapTy &copies, const std::string &name)
      : nest_(nest), copies_(copies), old_(*copyOf(nest.getHeader()->getParent())), ir_(old_.getContext()) {
    std::vector<Type *> types;
    for (const Value *parameter : boundary.parameters)
      types.push_back(parameter->getType());
    types.insert(types.end(), {ir_.getInt64Ty(), ir_.getPtrTy()});
    body = Function::Create(FunctionType::get(ir_.getVoidTy(), types, false), GlobalValue::ExternalLinkage,
                            name, old_.getParent());
    copyCodeAttributes(old_, *body);
    body->addFnAttr(Attribute::NoInline);
    body->addParamAttr(types.size() - 1, Attribute::NoAlias);
    body->setSubprogram(old_.getSubprogram());
    old_.setSubprogram(nullptr);
    if (old_.hasPersonalityFn())
      body->setPersonalityFn(old_.getPersonalityFn());

    addEntry(boundary);
    for (BasicBlock *block : nest.blocks()) {
      copyOf(block)->removeFromParent();
      copyOf(block)->insertInto(body);
    }
    SmallVector<BasicBlock *> exits;
    nest.getUniqueExitBlocks(exits);
    for (const auto &[number, exit] : enumerate(exits))
      addExit(*exit, number);
    for (const auto &[parameter, argument] : zip(boundary.parameters, body->args()))
      copyOf(parameter)->replaceUsesWithIf(
          &argument, [&](const Use &use) { return cast<Instruction>(use.getUser())->getFunction() == body; });
    old_.deleteBody();
    old_.setComdat(nullptr);
  }

  Function *body = nullptr;
  std::uint64_t resultBytes = 0;

private:
  template <typename T>
  T *copyOf(T *original) const {
    return cast<T>(copies_[original]);
  }

  void addEntry(const Boundary &boundary) {
    BasicBlock *entry = BasicBlock::Create(old_.getContext(), "", body);
    for (Instruction *instruction : boundary.recomputed)
      copyOf(instruction)->moveBefore(*entry, entry->end());
    ir_.SetInsertPoint(entry);
    ir_.CreateBr(copyOf(nest_.getHeader()));
    copyOf(nest_.getHeader())->replacePhiUsesWith(copyOf(nest_.getLoopPreheader()), entry);
  }

  /// Adds an exit block that stores the exit's number and the values that are live out through it.
  void addExit(BasicBlock &original, std::uint64_t number) {
    constexpr std::uint64_t slot = 16;
    BasicBlock *exit = BasicBlock::Create(old_.getContext(), "", body);
    ir_.SetInsertPoint(exit);
    std::vector<Value *> values{ir_.getInt64(number)};
    for (PHINode &phi : original.phis()) {
      if (none_of(phi.incoming_values(), [&](Value *each) { return !nest_.isLoopInvariant(each); }))
        continue;
      // A value from outside the nest is known without running it, so 0 is stored in its place.
      PHINode *leaving = ir_.CreatePHI(phi.getType(), phi.getNumIncomingValues());
      for (const auto &[value, from] : zip(phi.incoming_values(), phi.blocks()))
        leaving->addIncoming(nest_.isLoopInvariant(value) ? Constant::getNullValue(phi.getType())
                                                          : copyOf(value.get()),
                             copyOf(from));
      values.push_back(leaving);
    }
    std::uint64_t offset = 0;
    for (Value *value : original.isEHPad() ? std::vector<Value *>() : values) {
      ir_.CreateAlignedStore(value, ir_.CreatePtrAdd(&*std::prev(body->arg_end()), ir_.getInt64(offset)),
                             Align(1));
      offset += alignTo(body->getDataLayout().getTypeStoreSize(value->getType()), slot);
    }
    ir_.CreateRetVoid();
    resultBytes = std::max(resultBytes, offset);
    for (BasicBlock *from : predecessors(&original))
      copyOf(from)->getTerminator()->replaceSuccessorWith(copyOf(&original), exit);
  }

  const Loop &nest_;
  ValueToValueMapTy &copies_;
  Function &old_;
  IRBuilder<> ir_;
};

/// Turns invokes into calls. A replayed call never throws, since code that throws is an obstacle.
void simplifyCalls(Function &function) {
  for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
    if (auto *invoke = dyn_cast<InvokeInst>(instruction))
      changeToCall(invoke);
    else if (instruction->isLifetimeStartOrEnd() && !isa<AllocaInst>(instruction->getOperand(0)))
      instruction->eraseFromParent();
  }
  removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

/// A copied callee is never inlined. Its loops have recording sites of their own, so they lose their marks.
void adoptCallee(Function &callee) {
  callee.setLinkage(GlobalValue::InternalLinkage);
  callee.setComdat(nullptr);
  callee.removeFnAttr(Attribute::AlwaysInline);
  callee.addFnAttr(Attribute::NoInline);
  forEachKeyedLoop(callee, [](Loop &loop, LoopKey) { stampKey(loop, 0); });
}

Function *addEntry(Function &body, StructType *frame, ArrayRef<GlobalVariable *> slots,
                   const std::string &name) {
  IRBuilder<> ir(body.getContext());
  Function *entry = Function::Create(
      FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), ir.getInt64Ty(), ir.getPtrTy()}, false),
      GlobalValue::ExternalLinkage, name, body.getParent());
  copyCodeAttributes(body, *entry);
  ir.SetInsertPoint(BasicBlock::Create(body.getContext(), "", entry));
  std::vector<Value *> values;
  for (const auto &[index, type] : enumerate(frame->elements()))
    values.push_back(
        ir.CreateAlignedLoad(type, ir.CreateStructGEP(frame, entry->getArg(0), index), Align(1)));
  for (const auto &[slot, address] : zip(slots, ArrayRef(values).take_back(slots.size())))
    ir.CreateStore(address, slot);
  values.resize(values.size() - slots.size());
  values.insert(values.end(), {entry->getArg(1), entry->getArg(2)});
  ir.CreateCall(&body, values);
  ir.CreateRetVoid();
  return entry;
}

void eraseUnused(Module &module) {
  for (bool changed = true; std::exchange(changed, false);)
    for (GlobalValue &global : make_early_inc_range(module.global_values())) {
      global.removeDeadConstantUsers();
      if (global.use_empty() &&
          (!isa<Function>(global) || global.isDeclaration() || global.hasLocalLinkage())) {
        global.eraseFromParent();
        changed = true;
      }
    }
  module.setModuleInlineAsm("");
}

} // namespace

Function *definitionOf(Module &lifted, StringRef prefix) {
  const auto found = find_if(lifted, [&](const Function &each) {
    return !each.isDeclaration() && each.getName().starts_with(prefix);
  });
  return found == lifted.end() ? nullptr : &*found;
}

Error notLifted() {
  return createStringError("a nest is not one that this release's compiler plugin lifted");
}

LiftedNest::LiftedNest(Loop &nest, std::uint64_t site, FunctionAnalysisManager &analyses,
                       const ValueNames &names, ArrayRef<std::string> targets) {
  Function &owner = *nest.getHeader()->getParent();
  if (!nest.isLoopSimplifyForm() || any_of(nest.blocks(), [](const BasicBlock *block) {
        return block->hasAddressTaken() || isa<IndirectBrInst, CallBrInst>(block->getTerminator());
      })) {
    refusal = "it has a computed goto";
    return;
  }
  const Boundary boundary = boundaryOf(nest);
  const Callees callees(nest, targets);
  ValueToValueMapTy copies;
  module = CloneModule(*owner.getParent(), copies, [&](const GlobalValue *global) {
    return global == &owner || (isa<Function>(global) && callees.bodies.contains(cast<Function>(global)));
  });
  declareIfuncs(*module);
  copyAliasFacts(nest, analyses.getResult<AAManager>(owner), copies);
  const Carver carver(nest, boundary, copies, bodyPrefix.str() + std::to_string(site));
  body = carver.body;
  for (const auto &[parameter, argument] : zip(boundary.parameters, body->args())) {
    argument.setName(names.lookup(parameter));
    body->addParamAttrs(argument.getArgNo(),
                        AttrBuilder(owner.getContext(),
                                    factsOf(*parameter, analyses.getResult<ScalarEvolutionAnalysis>(owner),
                                            owner.getDataLayout())));
  }
  for (Function &function : *module)
    if (!function.isDeclaration())
      simplifyCalls(function);
  callees.connect(*module, copies);
  for (Function &function : *module)
    if (!function.isDeclaration() && &function != body)
      adoptCallee(function);

  inputs.assign(boundary.parameters.begin(), boundary.parameters.end());
  std::vector<GlobalVariable *> slots;
  for (const auto &[original, slot] : detachGlobals(*owner.getParent(), copies, site)) {
    inputs.push_back(original);
    slots.push_back(slot);
  }
  frame =
      StructType::get(owner.getContext(), to_vector(map_range(inputs, std::mem_fn(&Value::getType))), true);
  if (!frame->isSized() || std::max<std::uint64_t>(owner.getDataLayout().getTypeAllocSize(frame),
                                                   carver.resultBytes) > recording::mostFrameBytes) {
    refusal = "it shares too many values with its function";
    module.reset();
    return;
  }
  entry = addEntry(*body, frame, slots, nestPrefix.str() + std::to_string(site));
  eraseUnused(*module);
}

LiftedNest::LiftedNest(LiftedNest &&) noexcept = default;
LiftedNest::~LiftedNest() = default;

} // namespace looptune
