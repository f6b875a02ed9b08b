#include "passes/ir/features.h"
#include "passes/model/float_order.h"
#include "passes/transform/guard/probe.h"
#include "passes/transform/guard/steps.h"
#include "support/target/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace looptune {
namespace {

StringRef attributeOf(const Function &function, StringRef name) {
  return function.getFnAttribute(name).getValueAsString();
}

const CpuLevel *levelOf(unsigned number) {
  const auto found = std::ranges::find(hostTarget.levels, number, &CpuLevel::number);
  return found == hostTarget.levels.end() ? nullptr : &*found;
}

/// Whether code for any level passes a value of this type in the same registers.
bool isPortable(Type *type) {
  if (!type->isVectorTy())
    return all_of(type->subtypes(), isPortable);
  return type->getScalarSizeInBits() > 1 &&
         type->getPrimitiveSizeInBits().getKnownMinValue() <= hostTarget.widestPortableVector;
}

/// Whether every value that may become an argument of the nest's copy is portable.
bool usesOnlyPortableTypes(const Loop &nest) {
  const Boundary boundary = boundaryOf(nest);
  SmallVector<const Value *> values(boundary.parameters.begin(), boundary.parameters.end());
  append_range(values, boundary.recomputed);
  SmallVector<BasicBlock *> exits;
  nest.getUniqueExitBlocks(exits);
  for (const BasicBlock *exit : exits)
    append_range(values, make_pointer_range(exit->phis()));
  return all_of(values, [](const Value *each) { return isPortable(each->getType()); });
}

void respell(IntrinsicInst &multiplyAdd, bool fused) {
  IRBuilder<> ir(&multiplyAdd);
  Value *left = multiplyAdd.getArgOperand(0);
  Value *right = multiplyAdd.getArgOperand(1);
  Value *addend = multiplyAdd.getArgOperand(2);
  multiplyAdd.replaceAllUsesWith(
      fused ? ir.CreateFMA(left, right, addend, &multiplyAdd)
            : ir.CreateFAddFMF(ir.CreateFMulFMF(left, right, &multiplyAdd), addend, &multiplyAdd));
  multiplyAdd.eraseFromParent();
}

/// The code generator for a CPU with FMA would fuse what the build's own leaves as a product and a sum.
void keepUnfused(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (isa<FPMathOperator>(instruction))
      instruction.setHasAllowContract(false);
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::fmuladd)
      respell(*call, false);
  }
}

/// What `assembly` says of the CPU.
Value *askCpu(const NestCopy &copy, const char *name, const char *assembly) {
  // flang and many JITs do not load the parser that inline assembly needs.
  InitializeNativeTargetAsmParser();
  // Its callers then need to save no register on their fast path.
  return askOnce(copy, name, CallingConv::PreserveAll, [&](IRBuilder<> &ir) {
    return ir.CreateCall(InlineAsm::get(FunctionType::get(ir.getInt32Ty(), false), assembly,
                                        hostTarget.assembly.probeConstraints, true));
  });
}

} // namespace

Obstacle obstacleToLevel(const Loop &nest, unsigned level) {
  const Function &function = *nest.getHeader()->getParent();
  const CpuLevel *wanted = levelOf(level);
  if (!wanted || function.getParent()->getTargetTriple().getArchName() != hostTarget.architecture)
    return cause::noSuchLevel;
  if (attributeOf(function, "target-cpu").empty())
    return cause::noCpu;
  const auto isTurnedOff = [&](StringRef feature) {
    return is_contained(split(attributeOf(function, "target-features"), ','),
                        "-" + feature.drop_front().str());
  };
  if (function.hasFnAttribute(Attribute::NoImplicitFloat) ||
      !hasFeature(function, hostTarget.features.vectors) || any_of(split(wanted->features, ','), isTurnedOff))
    return cause::levelForbidden;
  if (hasFeature(function, wanted->mark))
    return cause::levelPresent;
  if (any_of(nest.blocks(), [](const BasicBlock *block) { return any_of(*block, isRelaxed); }))
    return cause::levelRounding;
  if (!usesOnlyPortableTypes(nest))
    return cause::wideVectors;
  return {};
}

void compileForLevel(Function &function, unsigned level, bool wantsFma) {
  const CpuLevel &wanted = *levelOf(level);
  if (!fuses(function))
    keepUnfused(function);
  const StringRef features = attributeOf(function, "target-features");
  // Every level has it. It comes first, so that a flag which forbids it wins.
  const std::string fma = wantsFma ? hostTarget.features.fusing.front() + std::string(",") : "";
  function.addFnAttr("target-features",
                     fma + features.str() + (features.empty() ? "" : ",") + wanted.features);
  if (is_contained({"", "generic", hostTarget.baseline}, attributeOf(function, "tune-cpu")))
    function.addFnAttr("tune-cpu", wanted.cpu);
  if (!function.hasFnAttribute("prefer-vector-width"))
    function.addFnAttr("prefer-vector-width", wanted.vectorBits);
}

bool knowsRounding(const Function &function) {
  return function.getParent()->getTargetTriple().getArchName() == hostTarget.architecture &&
         !attributeOf(function, "target-cpu").empty() && hasFeature(function, hostTarget.features.vectors);
}

void pinRounding(ArrayRef<Instruction *> multiplyAdds) {
  const bool fused = !multiplyAdds.empty() && fuses(*multiplyAdds.front()->getFunction());
  for (Instruction *each : multiplyAdds)
    respell(*cast<IntrinsicInst>(each), fused);
}

void requireLevel(const NestCopy &copy, unsigned level) {
  Value *found = askCpu(copy, "looptune.cpu_level", hostTarget.assembly.levelProbe);
  IRBuilder<> ir(copy.endOf(NestCopy::Last));
  copy.require(NestCopy::Last, ir.CreateICmpUGE(found, ir.getInt32(level)));
}

void requireModel(const NestCopy &copy, unsigned model) {
  Value *found = askCpu(copy, "looptune.cpu_signature", hostTarget.assembly.signatureProbe);
  IRBuilder<> ir(copy.endOf(NestCopy::Last));
  copy.require(NestCopy::Last, ir.CreateICmpEQ(ir.CreateAnd(found, hostTarget.models.signatureBits),
                                               ir.getInt32(hostTarget.models.signatureOf(
                                                   model / modelsPerFamily, model % modelsPerFamily))));
}

} // namespace looptune
