#include "passes/extract/lift.h"

#include "passes/extract/callees.h"
#include "passes/extract/globals.h"
#include "passes/extract/lending.h"
#include "passes/formats/recording.h"
#include "passes/ir/catalog.h"
#include "passes/source/source_names.h"
#include "passes/transform/outline.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

/// Stores the exit's number and the values that are live out through it. Returns how many bytes that takes.
std::uint64_t storeResults(IRBuilder<> &ir, const Loop &nest, unsigned number) {
  constexpr std::uint64_t slot = 16;
  Function &body = *ir.GetInsertBlock()->getParent();
  std::vector<Value *> values{ir.getInt64(number)};
  for (PHINode &phi :
       make_pointee_range(map_range(make_pointer_range(*ir.GetInsertBlock()), CastTo<PHINode>))) {
    const bool isKnown =
        all_of(phi.incoming_values(), [&](Value *each) { return nest.isLoopInvariant(each); });
    // A value from outside the nest is known without running it, so 0 is stored in its place.
    for (Use &value : phi.incoming_values())
      if (nest.isLoopInvariant(value))
        value = Constant::getNullValue(phi.getType());
    if (!isKnown)
      values.push_back(&phi);
  }
  std::uint64_t offset = 0;
  for (Value *value : values) {
    ir.CreateAlignedStore(value, ir.CreatePtrAdd(&*std::prev(body.arg_end()), ir.getInt64(offset)), Align(1));
    offset += alignTo(body.getDataLayout().getTypeStoreSize(value->getType()), slot);
  }
  ir.CreateRetVoid();
  return offset;
}

/// After the boundary's parameters come a limit on the iterations, and the place for the results.
Function *declareBody(Module &module, const Boundary &boundary, const std::string &name) {
  IRBuilder<> ir(module.getContext());
  auto types = to_vector(map_range(boundary.parameters, std::mem_fn(&Value::getType)));
  types.append({ir.getInt64Ty(), ir.getPtrTy()});
  Function *body = Function::Create(FunctionType::get(ir.getVoidTy(), types, false),
                                    GlobalValue::ExternalLinkage, name, module);
  body->addParamAttr(types.size() - 1, Attribute::NoAlias);
  return body;
}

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

LiftedNest LiftedNest::of(Loop &nest, std::uint64_t site, FunctionAnalysisManager &analyses,
                          const ValueNames &names, ArrayRef<std::string> targets) {
  LiftedNest lifted;
  auto &[refusal, module, entry, body, inputs, frame] = lifted;
  Function &owner = *nest.getHeader()->getParent();
  if (!nest.isLoopSimplifyForm() || any_of(nest.blocks(), [](const BasicBlock *block) {
        return block->hasAddressTaken() || isa<IndirectBrInst, CallBrInst>(block->getTerminator());
      })) {
    refusal = "it has a computed goto";
    return lifted;
  }
  const Boundary boundary = boundaryOf(nest);
  const Callees callees(nest, targets);
  ValueToValueMapTy copies;
  module = CloneModule(*owner.getParent(), copies, [&](const GlobalValue *global) {
    return isa<Function>(global) && callees.bodies.contains(cast<Function>(global));
  });
  declareIfuncs(*module);
  body = declareBody(*module, boundary, bodyPrefix.str() + std::to_string(site));
  std::uint64_t resultBytes = 0;
  Outliner(nest, boundary, *body, copies)
      .run(*BasicBlock::Create(owner.getContext(), "", body), analyses,
           [&](IRBuilder<> &ir, BasicBlock &, unsigned number) {
             resultBytes = std::max(resultBytes, storeResults(ir, nest, number));
           });
  if (const DISubprogram *source = owner.getSubprogram())
    body->setSubprogram(cast<DISubprogram>(MapMetadata(source, copies)));
  for (const auto &[parameter, argument] : zip(boundary.parameters, body->args()))
    keepSourceName(argument, names.lookup(parameter));
  for (const BasicBlock *block : nest.blocks())
    for (const Instruction &original : *block)
      if (Value *copy = copies.lookup(&original);
          isa_and_nonnull<LoadInst, PHINode>(copy) && !names.lookup(&original).empty())
        keepSourceName(*copy, names.lookup(&original));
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
                                                   resultBytes) > recording::mostFrameBytes) {
    refusal = "it shares too many values with its function";
    module.reset();
    return lifted;
  }
  entry = addEntry(*body, frame, slots, nestPrefix.str() + std::to_string(site));
  eraseUnused(*module);
  return lifted;
}

} // namespace looptune
