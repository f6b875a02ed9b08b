// Follows each open choice through a rehearsal, as far as the machine code. Every instruction gets a line of
// its own. The optimised IR shows which product a sum should be fused with, and the assembly must agree.
#include "passes/exactness/open_choices.h"
#include "passes/exactness/rehearsal.h"
#include "passes/ir/catalog.h"
#include "passes/model/nest_model.h"
#include "support/target/target.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <set>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// One instruction of the functions, and what became of it.
struct Source {
  const Instruction *instruction = nullptr;
  /// The innermost loop around it, by its header.
  const BasicBlock *loop = nullptr;
  bool isOpen = false;
  /// Whether the machine code has a multiplication of its own for it.
  bool isMultiplied = false;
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
      const Loop *loop = loops.getLoopFor(each.getParent());
      sources_.push_back({.instruction = &each,
                          .loop = loop ? loop->getHeader() : nullptr,
                          .isOpen = mayTie(each) || (mayFuse && (isSum(each) || isProduct(each)))});
      rehearsal.copyOf(each).setDebugLoc(DILocation::get(function.getContext(), sources_.size(), 0, scope));
    }
    const LoopInfo copiedLoops{DominatorTree(rehearsal.copyOf(function))};
    for (Source &source : drop_begin(sources_, first))
      if (source.isOpen && source.loop && isCarried(*source.instruction, *loops.getLoopFor(source.loop))) {
        source.carrier = carriers_.try_emplace(source.loop, carriers_.size()).first->second;
        stampKey(*copiedLoops.getLoopFor(&rehearsal.copyOf(*source.loop)), *source.carrier);
      }
  }

  void observe(const Module &optimised) {
    for (const Function &function : optimised)
      for (const Instruction &instance : instructions(function))
        if (Source *source = sourceOf(instance); source && (isExtreme(instance) || isSum(instance))) {
          if (source->isOpen) {
            ++source->instances;
            isExtreme(instance) ? observeExtreme(instance, *source) : observeSum(instance, *source);
          } else if (isSum(instance) && !isSum(*source->instruction)) {
            // A sum that LLVM has moved past a shuffle has the shuffle's line, so it could be any of its
            // loop.
            unexplainedIn_.insert(source->loop);
          }
        }
  }

  void observeAssembly(StringRef assembly) {
    unsigned line = 0;
    for (const StringRef text : split(assembly, '\n')) {
      const auto [mnemonic, operands] = getToken(text);
      if (mnemonic == ".loc")
        line = to_integer(getToken(getToken(operands).second).first, line) ? line : 0;
      else if (text.starts_with("\t") && !mnemonic.starts_with("."))
        observeMachineCode(hostTarget.arithmeticOf(mnemonic), sourceAt(line));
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
      if (!source.isOpen)
        continue;
      if (source.instances < mostInstances[source.instruction->getParent()])
        addWaysOfPacks(source);
      // Lanes and interleaved parts each find an extreme of their own, in another order.
      if (const auto effect = source.carrier ? effects.find(*source.carrier) : effects.end();
          effect != effects.end() && std::max(effect->second.width, effect->second.interleave) > 1)
        source.ways.insert(Way::Unknown);
      if (hasUnexplainedFusion_ || unexplainedIn_.contains(source.loop))
        source.ways.insert(Way::Unknown);
      ways[source.instruction] = source.ways.contains(Way::FusedAfar) ? Way::FusedAfar
                                 : source.ways.size() == 1            ? *source.ways.begin()
                                                                      : Way::Unknown;
    }
    // A product that is fused in one place and multiplied in another goes two ways.
    for (const Source &product : sources_)
      if (product.isMultiplied)
        for (auto &[sum, way] : ways)
          if (isFused(way) && productAt(*sum, way == Way::FusedWithFirst ? 0 : 1) == product.instruction)
            way = Way::Unknown;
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

  Source *sourceAt(unsigned line) {
    return line > 0 && line <= sources_.size() ? &sources_[line - 1] : nullptr;
  }
  Source *sourceOf(const Instruction &instance) {
    return instance.getDebugLoc() ? sourceAt(instance.getDebugLoc().getLine()) : nullptr;
  }

  void observeMachineCode(Arithmetic kind, Source *source) {
    if (!source) {
      hasUnexplainedFusion_ |= kind == Arithmetic::Fused;
    } else if (kind == Arithmetic::Fused) {
      if (!isa<IntrinsicInst>(source->instruction) && none_of(source->ways, isFused))
        unexplainedIn_.insert(source->loop);
    } else if (kind == Arithmetic::Product) {
      source->isMultiplied |= source->isOpen;
    } else if (kind == Arithmetic::Sum && isSum(*source->instruction)) {
      source->ways.insert(Way::Unfused);
    }
  }

  static void observeExtreme(const Instruction &instance, Source &source) {
    const Type *type = instance.getType()->getScalarType();
    // The operands change places if the second is never a NaN, and minimal code calls the library.
    const bool isPlain = (type->isFloatTy() || type->isDoubleTy()) && !instance.hasNoNaNs() &&
                         !instance.hasNoSignedZeros() && !instance.getFunction()->hasMinSize() &&
                         !isKnownNeverNaN(instance.getOperand(1), instance.getDataLayout());
    source.ways.insert(isPlain ? Way::FirstZero : Way::Unknown);
  }

  /// The product that instruction selection is expected to fuse. Null if there is none.
  static const Instruction *fusedInto(const Instruction &sum) {
    if (const Type *type = sum.getType()->getScalarType(); !type->isFloatTy() && !type->isDoubleTy())
      return nullptr;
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
      origin->ways.insert(Way::FusedAfar);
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
  /// The loops with a fused instruction that the IR did not foretell, and whether there is one with no line.
  SmallPtrSet<const BasicBlock *, 4> unexplainedIn_;
  bool hasUnexplainedFusion_ = false;
  /// For each block, the ways of its vector sums. Any fused one counts as fused with the first.
  DenseMap<const BasicBlock *, std::set<Way>> packs_;
};

} // namespace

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
  follower.observe(module);
  // Only the followed functions are worth the time of code generation.
  for (Function &function : module)
    if (!function.getSubprogram() && !function.isDeclaration()) {
      const GlobalValue::LinkageTypes linkage = function.getLinkage();
      function.deleteBody();
      new UnreachableInst(module.getContext(), BasicBlock::Create(module.getContext(), "", &function));
      function.setLinkage(linkage);
    }
  if (isFortran(module))
    follower.observeAssembly(rehearsal->pipeline().emit(module, Pipeline::Output::Assembly));
  return follower.result(rehearsal->effects());
}

} // namespace looptune
