#include "passes/exactness/open_choices.h"

#include "passes/analysis/float_order.h"
#include "passes/analysis/nest_model.h"
#include "passes/exactness/rehearsal.h"
#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/features.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/NoFolder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownFPClass.h>

#include <set>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

bool isExtreme(const Value &value) {
  const auto *call = dyn_cast<IntrinsicInst>(&value);
  return call && is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call->getIntrinsicID());
}

bool isContractible(const Value &value, ArrayRef<unsigned> opcodes) {
  const auto *operation = dyn_cast<BinaryOperator>(&value);
  return operation && is_contained(opcodes, operation->getOpcode()) && operation->hasAllowContract();
}

bool isSum(const Value &value) {
  return isContractible(value, {Instruction::FAdd, Instruction::FSub});
}

bool isProduct(const Value &value) {
  return isContractible(value, {Instruction::FMul});
}

/// The product that an operand of the sum is, or is the negative of. Null if it is neither.
Instruction *productAt(const Instruction &sum, unsigned side) {
  Value *operand = sum.getOperand(side);
  if (isa<UnaryOperator>(operand))
    operand = cast<UnaryOperator>(operand)->getOperand(0);
  return isProduct(*operand) ? cast<Instruction>(operand) : nullptr;
}

bool mayFuseIn(const Function &function) {
  return isFortran(*function.getParent()) && any_of(instructions(function), isProduct) && fuses(function);
}

/// The classes of zero that the value may be. LLVM's own analysis gives up at a cycle.
FPClassTest zerosOf(Value &value, const DataLayout &layout) {
  FPClassTest zeros = fcNone;
  SmallSetVector<Value *, 8> sources;
  sources.insert(&value);
  for (std::size_t next = 0; next < sources.size(); ++next)
    if (Value *each = sources[next]; isa<PHINode, SelectInst>(each) || isExtreme(*each))
      sources.insert_range(make_filter_range(cast<User>(each)->operand_values(), [](const Value *operand) {
        return operand->getType()->isFPOrFPVectorTy();
      }));
    else
      zeros |= computeKnownFPClass(each, layout, fcZero).KnownFPClasses & fcZero;
  return zeros;
}

/// One instruction of the functions, and what became of it.
struct Source {
  const Instruction *instruction = nullptr;
  /// The innermost loop around it, by its header.
  const BasicBlock *loop = nullptr;
  /// If it is an extreme that its loop carries: the key that the loop's copy has.
  std::optional<LoopKey> carrier;
  unsigned instances = 0;
  std::set<Way> ways;
};

/// Follows instructions through a rehearsal by their line numbers.
class Follower {
public:
  void mark(const Function &function, const Rehearsal &rehearsal, DIBuilder &builder, DIFile *file) {
    DISubprogram *scope = builder.createFunction(
        file, function.getName(), "", file, 1, builder.createSubroutineType(builder.getOrCreateTypeArray({})),
        1, DINode::FlagZero, DISubprogram::SPFlagDefinition);
    rehearsal.copyOf(function).setSubprogram(scope);
    const bool mayFuse = mayFuseIn(function);
    const std::size_t first = sources_.size();
    const LoopInfo loops{DominatorTree(const_cast<Function &>(function))};
    for (const Instruction &each : instructions(function)) {
      const bool isFollowed = mayTie(each) || (mayFuse && (isSum(each) || isProduct(each)));
      if (const Loop *loop = loops.getLoopFor(each.getParent()); isFollowed)
        sources_.push_back({&each, loop ? loop->getHeader() : nullptr});
      rehearsal.copyOf(each).setDebugLoc(
          DILocation::get(function.getContext(), isFollowed ? sources_.size() : 0, 0, scope));
    }
    const LoopInfo copiedLoops{DominatorTree(rehearsal.copyOf(function))};
    for (Source &source : drop_begin(sources_, first))
      if (source.loop && isCarried(*source.instruction, *loops.getLoopFor(source.loop))) {
        source.carrier = carriers_.try_emplace(source.loop, carriers_.size()).first->second;
        stampKey(*copiedLoops.getLoopFor(&rehearsal.copyOf(*source.loop)), *source.carrier);
      }
  }

  void observe(const Module &optimised, bool counts) {
    for (const Function &function : optimised)
      for (const Instruction &instance : instructions(function))
        if (Source *source = sourceOf(instance); source && (isExtreme(instance) || isSum(instance))) {
          source->instances += counts ? 1 : 0;
          isExtreme(instance) ? observeExtreme(instance, *source) : observeSum(instance, *source);
        }
  }

  Ways result(const std::map<LoopKey, LoopEffect> &effects) {
    DenseMap<const BasicBlock *, unsigned> mostInstances;
    for (const Source &source : sources_) {
      unsigned &most = mostInstances[source.instruction->getParent()];
      most = std::max({most, source.instances, 1U});
    }
    Ways ways;
    for (Source &source : sources_) {
      if (source.instances < mostInstances[source.instruction->getParent()])
        addWaysOfPacks(source);
      // Lanes and interleaved parts each find an extreme of their own, in another order.
      if (const auto effect = source.carrier ? effects.find(*source.carrier) : effects.end();
          effect != effects.end() && std::max(effect->second.width, effect->second.interleave) > 1)
        source.ways.insert(Way::Unknown);
      ways[source.instruction] = source.ways.size() == 1 ? *source.ways.begin() : Way::Unknown;
    }
    return ways;
  }

private:
  static bool isCarried(const Instruction &instruction, const Loop &loop) {
    if (!isExtreme(instruction))
      return false;
    SetVector<Instruction *> later;
    later.insert(const_cast<Instruction *>(&instruction));
    addUsers(later, loop);
    return any_of(instruction.operands(),
                  [&](Value *operand) { return later.contains(dyn_cast<Instruction>(operand)); });
  }

  Source *sourceOf(const Instruction &instance) {
    const unsigned line = instance.getDebugLoc() ? instance.getDebugLoc().getLine() : 0;
    return line > 0 && line <= sources_.size() ? &sources_[line - 1] : nullptr;
  }

  static void observeExtreme(const Instruction &instance, Source &source) {
    const Type *type = instance.getType()->getScalarType();
    // The operands change places if the second is never a NaN, and minimal code calls the library.
    const bool isPlain = (type->isFloatTy() || type->isDoubleTy()) && !instance.hasNoNaNs() &&
                         !instance.hasNoSignedZeros() && !instance.getFunction()->hasMinSize() &&
                         !isKnownNeverNaN(instance.getOperand(1), instance.getDataLayout());
    source.ways.insert(isPlain ? Way::FirstZero : Way::Unknown);
  }

  /// As LLVM's DAG combiner decides it. Null if the sum is not fused.
  static const Instruction *fusedInto(const Instruction &sum) {
    for (const unsigned side : {0, 1})
      if (const Instruction *product = productAt(sum, side);
          product && product->hasOneUse() && sum.getOperand(side)->hasOneUse() &&
          product->getParent() == sum.getParent() &&
          !(sum.getOpcode() == Instruction::FAdd && match(product->getOperand(1), m_SpecificFP(-2.0))))
        return product;
    return nullptr;
  }

  void observeSum(const Instruction &instance, Source &source) {
    const Instruction *product = fusedInto(instance);
    Way way = product ? Way::Unknown : Way::Unfused;
    Source *origin = product ? sourceOf(*product) : nullptr;
    for (const auto &[side, fused] :
         {std::pair(0U, Way::FusedWithFirst), std::pair(1U, Way::FusedWithSecond)})
      if (origin && origin->loop == source.loop && isSum(*source.instruction) &&
          productAt(*source.instruction, side) == origin->instruction)
        way = fused;
    if (origin && way == Way::Unknown)
      origin->ways.insert(Way::Unknown);
    if (instance.getType()->isVectorTy()) {
      // A sum and a difference that share their operands may become one fused instruction.
      const bool alternates =
          !product && (productAt(instance, 0) || productAt(instance, 1)) &&
          any_of(instance.users(), [&](const User *user) {
            return isa<ShuffleVectorInst>(user) &&
                   all_of(user->operand_values(), [](const Value *each) { return isSum(*each); });
          });
      way = alternates ? Way::Unknown : way;
      packs_[source.instruction->getParent()].insert(product ? Way::FusedWithFirst : way);
    }
    source.ways.insert(way);
  }

  /// A vector of several operations of a block has the line of one of them, so the others seem to be missing.
  void addWaysOfPacks(Source &source) {
    const Instruction &sum = *source.instruction;
    if (isExtreme(sum) || !(isSum(sum) && (productAt(sum, 0) || productAt(sum, 1)))) {
      source.ways.insert(isExtreme(sum) ? Way::Unknown : Way::Unfused);
      return;
    }
    const Way fused = !productAt(sum, 0)  ? Way::FusedWithSecond
                      : productAt(sum, 1) ? Way::Unknown
                                          : Way::FusedWithFirst;
    const std::set<Way> &packs = packs_[sum.getParent()];
    for (const Way way : packs.empty() ? std::set{Way::Unknown} : packs)
      source.ways.insert(way == Way::FusedWithFirst ? fused : way);
  }

  /// By line number, less one.
  std::vector<Source> sources_;
  DenseMap<const BasicBlock *, LoopKey> carriers_;
  /// For each block, the ways of its vector sums. Any fused one counts as fused with the first.
  DenseMap<const BasicBlock *, std::set<Way>> packs_;
};

bool allOpenIn(const Loop &loop, function_ref<bool(const Instruction &)> holds) {
  std::optional<bool> mayFuse;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &each : *block) {
      const bool isFusible = (isSum(each) || isProduct(each)) && !isRelaxed(each);
      if (isFusible && !mayFuse)
        mayFuse = mayFuseIn(*block->getParent());
      if ((isFusible ? mayFuse.value_or(false) : mayTie(each) && !isRelaxed(each)) && !holds(each))
        return false;
    }
  return true;
}

} // namespace

bool mayTie(const Instruction &instruction) {
  // With a constant, every form of it gives the constant.
  if (!isExtreme(instruction) || isa<Constant>(instruction.getOperand(1)))
    return false;
  const FPClassTest first = zerosOf(*instruction.getOperand(0), instruction.getDataLayout());
  return (first & fneg(zerosOf(*instruction.getOperand(1), instruction.getDataLayout()))) != fcNone;
}

bool hasOpenChoice(const Loop &loop) {
  return !allOpenIn(loop, [](const Instruction &) { return false; });
}

Ways rehearseChoices(ArrayRef<const Function *> functions, const PipelineOptions &options,
                     function_ref<void(Loop &)> prepare) {
  const std::unique_ptr<Rehearsal> rehearsal =
      functions.empty() ? nullptr : Rehearsal::of(functions, options);
  if (!rehearsal)
    return Ways();
  Module &module = rehearsal->module();
  if (prepare)
    for (const Function *function : functions)
      forEachLoop(rehearsal->copyOf(*function), prepare);
  StripDebugInfo(module);
  DIBuilder builder(module);
  DIFile *file = builder.createFile("rehearsal", "");
  builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C), file, "", true, "", 0, "",
                            DICompileUnit::LineTablesOnly);
  Follower follower;
  for (const Function *function : functions)
    follower.mark(*function, *rehearsal, builder, file);
  builder.finalize();
  rehearsal->pipeline().optimize(module, {});
  rehearsal->pipeline().runPasses(module, "require<profile-summary>,function(codegenprepare)");
  follower.observe(module, true);
  // Instruction selection shares equal products of an unrolled loop, which are then not fused.
  rehearsal->pipeline().runPasses(module, "function(early-cse<memssa>)");
  follower.observe(module, false);
  return follower.result(rehearsal->effects());
}

bool isSettled(const Loop &loop, const Ways &ways) {
  return allOpenIn(loop, [&](const Instruction &each) { return ways.lookup(&each) != Way::Unknown; });
}

void forEachChangedChoice(Module &module, const PipelineOptions &options,
                          function_ref<bool(const Loop &)> isHinted, function_ref<void(Loop &)> makePlain,
                          function_ref<void(Loop &)> makeHinted, function_ref<void(Loop &)> report) {
  // A copy has no open choice left.
  const auto isAtRisk = [&](const Loop &loop) {
    return isHinted(loop) && !findOptionMDForLoop(&loop, copiedKey) &&
           hasOpenChoice(*loop.getOutermostLoop());
  };
  SetVector<const Function *> functions;
  for (Function &function : module)
    forEachLoop(function, [&](Loop &loop) {
      if (isAtRisk(loop))
        functions.insert(&function);
    });
  const Ways plain = rehearseChoices(functions.getArrayRef(), options, makePlain);
  const Ways hinted = rehearseChoices(functions.getArrayRef(), options, makeHinted);
  const auto staysAlike = [&](const Instruction &each) {
    return plain.lookup(&each) == hinted.lookup(&each);
  };
  for (const Function *function : functions)
    forEachLoop(const_cast<Function &>(*function), [&](Loop &loop) {
      if (isAtRisk(loop) && !(isSettled(loop, plain) && allOpenIn(*loop.getOutermostLoop(), staysAlike)))
        report(loop);
    });
}

void fuse(Instruction &sum, Way way) {
  const unsigned side = way == Way::FusedWithFirst ? 0 : 1;
  const Instruction &product = *productAt(sum, side);
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  IRBuilder<> ir(&sum);
  Value *factor = product.getOperand(0);
  Value *addend = sum.getOperand(1 - side);
  if (isa<UnaryOperator>(sum.getOperand(side)) != (subtracts && side == 1))
    factor = ir.CreateFNeg(factor);
  if (subtracts && side == 0)
    addend = ir.CreateFNeg(addend);
  sum.replaceAllUsesWith(ir.CreateFMA(factor, product.getOperand(1), addend));
  sum.eraseFromParent();
}

Instruction &spellOutExtreme(Instruction &extreme) {
  IRBuilder<NoFolder> ir(&extreme);
  const bool isMaximum = cast<IntrinsicInst>(extreme).getIntrinsicID() == Intrinsic::maxnum;
  // A tie goes to the holder.
  const bool hasConstant = match(extreme.getOperand(1), m_NonNaN());
  Value *holder = extreme.getOperand(hasConstant ? 1 : 0);
  Value *challenger = extreme.getOperand(hasConstant ? 0 : 1);
  Value *wins = ir.CreateFCmp(isMaximum ? CmpInst::FCMP_OGT : CmpInst::FCMP_OLT, challenger, holder);
  Value *winner = ir.CreateSelect(wins, challenger, holder);
  extreme.replaceAllUsesWith(
      hasConstant ? winner : ir.CreateSelect(ir.CreateFCmpUNO(holder, holder), challenger, winner));
  extreme.eraseFromParent();
  return *cast<Instruction>(wins);
}

} // namespace looptune
