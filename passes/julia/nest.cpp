#include "passes/julia/nest.h"

#include "passes/extract/lift.h"
#include "passes/ir/catalog.h"
#include "passes/ir/pipeline.h"
#include "passes/julia/idioms.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// The package calls this at the top of each loop, with the loop's mark. Metadata would not last through the
/// passes that give Julia's loops their usual form.
constexpr StringLiteral markerName = "looptune.loop";
/// Pairs of an offset among the inputs and the user's name for what lies there.
constexpr StringLiteral inputNames = "looptune.inputs";

constexpr StringLiteral passesToLoopForm =
    "always-inline,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,sroa,jump-threading,"
    "correlated-propagation,early-cse<memssa>,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop-mssa(licm),loop(indvars),simplifycfg,loop-simplify)";
constexpr StringLiteral passesToTidy = "function(adce,simplifycfg,instcombine<no-verify-fixpoint>,"
                                       "simplifycfg,loop-simplify)";

Function *nestOf(const Module &module) {
  for (const Function &function : module)
    if (!function.isDeclaration() && function.getName().starts_with("julia.nest."))
      return const_cast<Function *>(&function);
  return nullptr;
}

StringRef calleeName(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call ? call->getCalledOperand()->getName() : "";
}

/// No collection can run while the nest does, so it needs nothing that is for the collector.
void forgetCollector(Function &nest) {
  for (Instruction &each : make_early_inc_range(instructions(nest))) {
    const StringRef name = calleeName(each);
    if (auto *load = dyn_cast<LoadInst>(&each); load && load->isUnordered())
      load->setAtomic(AtomicOrdering::NotAtomic);
    if (name == "julia.gc_loaded" || name == "julia.pointer_from_objref") {
      each.replaceAllUsesWith(each.getOperand(cast<CallInst>(each).arg_size() - 1));
      each.eraseFromParent();
    } else if (name == "julia.get_pgcstack") {
      cast<CallInst>(each).setDoesNotAccessMemory();
      cast<CallInst>(each).setDoesNotThrow();
      cast<CallInst>(each).addFnAttr(Attribute::WillReturn);
    }
  }
}

/// The loop of each mark. An inner loop's marker may have been peeled into the loop around it, whose own
/// mark is lower.
std::vector<std::pair<Loop *, unsigned>> markedLoops(const LoopInfo &loops) {
  std::vector<std::pair<Loop *, unsigned>> marked;
  for (Loop *loop : loops.getLoopsInPreorder()) {
    std::uint64_t mark = firstMark;
    for (const BasicBlock *block : loop->blocks())
      for (const Instruction &each : *block)
        if (calleeName(each) == markerName && isa<ConstantInt>(each.getOperand(0)))
          mark = std::min(mark, cast<ConstantInt>(each.getOperand(0))->getLimitedValue());
    if (mark < firstMark)
      marked.emplace_back(loop, mark);
  }
  return marked;
}

/// Gives the loops the form that clang's have. Each keeps its own hint, and gets its mark as its key.
void shapeLoops(Function &nest, Function &marker, const Pipeline &pipeline) {
  marker.setOnlyAccessesInaccessibleMemory();
  marker.setDoesNotThrow();
  marker.setWillReturn();
  marker.addFnAttr(Attribute::NoMerge);
  std::map<unsigned, TrackingMDNodeRef> written;
  const LoopInfo before{DominatorTree(nest)};
  for (const auto &[loop, mark] : markedLoops(before))
    written[mark].reset(loop->getLoopID());
  pipeline.runPasses(*nest.getParent(), passesToLoopForm);
  loadInOwnIteration(nest);
  dropTestsOfSign(nest);
  pipeline.runPasses(*nest.getParent(), passesToTidy);

  // A key is a location, and the catalog gives the function the debug information for one.
  const LoopCatalog catalog(*nest.getParent());
  const LoopInfo after{DominatorTree(nest)};
  for (const auto &[loop, mark] : markedLoops(after)) {
    loop->setLoopID(written[mark]);
    stampKey(*loop, firstMark + mark);
  }
  for (Instruction &each : make_early_inc_range(instructions(nest)))
    if (calleeName(each) == markerName)
      each.eraseFromParent();
  pipeline.runPasses(*nest.getParent(), "globaldce");
}

StringRef nameOfInput(const Module &module, std::int64_t offset) {
  StringRef name;
  if (const NamedMDNode *names = module.getNamedMetadata(inputNames))
    for (const MDNode *pair : names->operands())
      if (pair->getNumOperands() == 2 && mdconst::hasa<ConstantInt>(pair->getOperand(0)) &&
          isa_and_nonnull<MDString>(pair->getOperand(1)) &&
          mdconst::extract<ConstantInt>(pair->getOperand(0))->getValue().sle(offset))
        name = cast<MDString>(pair->getOperand(1))->getString();
  return name;
}

/// Moves the code into a body that has each input as a named parameter, and adds the entry that loads them.
void addEntry(Function &nest, const PipelineOptions &options) {
  Module &module = *nest.getParent();
  IRBuilder<> ir(module.getContext());
  MapVector<std::pair<std::int64_t, Type *>, SmallVector<LoadInst *>> inputs;
  for (Instruction &each : instructions(nest))
    if (auto *load = dyn_cast<LoadInst>(&each))
      if (APInt offset(64, 0); load->getPointerOperand()->stripAndAccumulateConstantOffsets(
                                   module.getDataLayout(), offset, true) == nest.getArg(0))
        inputs[{offset.getSExtValue(), load->getType()}].push_back(load);

  SmallVector<Type *> types(2, ir.getPtrTy());
  append_range(types, make_second_range(inputs.keys()));
  Function *body = Function::Create(FunctionType::get(ir.getVoidTy(), types, false),
                                    GlobalValue::ExternalLinkage, bodyPrefix + nest.getName(), module);
  body->addFnAttr(Attribute::NoInline);
  body->setDoesNotThrow();
  // The passes read what the CPU has from these, which clang sets and Julia does not.
  if (!options.cpu.empty()) {
    body->addFnAttr("target-cpu", options.cpu);
    body->addFnAttr("target-features", options.features);
  }
  // A task's stack ends at one guard page, and a profiler walks through the nest.
  body->addFnAttr("probe-stack", "inline-asm");
  body->setUWTableKind(UWTableKind::Async);
  body->setVisibility(GlobalValue::HiddenVisibility);
  body->splice(body->end(), &nest);
  body->setSubprogram(nest.getSubprogram());
  nest.setSubprogram(nullptr);
  for (const auto &[old, argument] : zip(nest.args(), body->args())) {
    old.replaceAllUsesWith(&argument);
    argument.addAttr(Attribute::NoAlias);
  }

  Function *entry = Function::Create(
      FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), ir.getInt64Ty(), ir.getPtrTy()}, false),
      GlobalValue::ExternalLinkage, nestPrefix + nest.getName(), module);
  entry->setUWTableKind(UWTableKind::Async);
  ir.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry));
  SmallVector<Value *> arguments{entry->getArg(0), entry->getArg(2)};
  for (const auto &[input, loads] : inputs) {
    Argument *parameter = body->getArg(arguments.size());
    parameter->setName(nameOfInput(module, input.first));
    for (LoadInst *load : loads) {
      load->replaceAllUsesWith(parameter);
      load->eraseFromParent();
    }
    arguments.push_back(ir.CreateAlignedLoad(
        input.second, ir.CreatePtrAdd(entry->getArg(0), ir.getInt64(input.first)), Align(1)));
  }
  ir.CreateCall(body, arguments);
  ir.CreateRetVoid();
  nest.eraseFromParent();
}

} // namespace

bool isJuliaNest(const Module &module) {
  return nestOf(module) != nullptr;
}

Error liftJuliaNest(Module &module, const Pipeline &pipeline) {
  if (!isJuliaNest(module))
    return createStringError("this is no nest from the Julia package");
  Function &nest = *nestOf(module);
  Function *marker = module.getFunction(markerName);
  if (!marker || !nest.getReturnType()->isVoidTy() || nest.arg_size() != 2 || !nest.use_empty() ||
      !all_of(nest.args(), [](const Argument &each) { return each.getType()->isPointerTy(); }))
    return createStringError("this is no nest from the Julia package of this release");
  for (Argument &argument : nest.args())
    argument.addAttr(Attribute::NoAlias);
  forgetCollector(nest);
  shapeLoops(nest, *marker, pipeline);
  for (const GlobalValue &global : module.global_values())
    if (global.isDeclaration() && !global.getName().starts_with("llvm.") && !global.use_empty())
      return createStringError("it needs Julia's runtime, for " + global.getName());
  addEntry(nest, pipeline.options());
  return Error::success();
}

} // namespace looptune
