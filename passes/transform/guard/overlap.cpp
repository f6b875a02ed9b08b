#include "passes/calls/calls.h"
#include "passes/exactness/alias_tags.h"
#include "passes/model/data_flow.h"
#include "passes/model/ranges.h"
#include "passes/model/reloads.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/guard/steps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <deque>

using namespace llvm;

namespace looptune {
namespace {

/// A load whose conditions fail reads this instead, since its address may be null.
Value *harmlessAddress(Module &module) {
  constexpr const char *name = "looptune.zero";
  constexpr Align widest = Align::Constant<64>();
  Type *word = Type::getInt64Ty(module.getContext());
  return module.getOrInsertGlobal(name, word, [&] {
    auto *zero = new GlobalVariable(module, word, true, GlobalValue::PrivateLinkage,
                                    Constant::getNullValue(word), name);
    zero->setAlignment(widest);
    return zero;
  });
}

/// Whether such a load lies in the page of the byte at this offset from its pointer, and that page is not the
/// first.
Value *sharesPage(IRBuilder<> &ir, const LoadInst &load, Value *pointer, std::int64_t offset) {
  constexpr std::int64_t smallestPage = 4096;
  const auto size = static_cast<std::int64_t>(load.getDataLayout().getTypeStoreSize(load.getType()));
  Value *address = ir.CreateFreeze(ir.CreatePtrToInt(pointer, ir.getInt64Ty()));
  Value *first = ir.CreateAdd(address, ir.getInt64(std::min<std::int64_t>(offset, 0)));
  Value *last = ir.CreateAdd(address, ir.getInt64(std::max(offset, size - 1)));
  return ir.CreateAnd(ir.CreateICmpULT(ir.CreateXor(first, last), ir.getInt64(smallestPage)),
                      ir.CreateICmpUGE(first, ir.getInt64(smallestPage)));
}

/// Accesses at constant distances from one address. They reach from `first` to just before `end`.
struct Span {
  const SCEV *address = nullptr;
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// Accesses through one pointer that are tested as one range. Those whose address is fixed are kept apart
/// from those that move, since a struct's fields may lie on either side of its array.
struct AccessGroup {
  enum class Kind : std::uint8_t { Moving, Fixed, Reloaded, Errno };
  Kind kind = Kind::Moving;
  Value *pointer = nullptr;
  bool stored = false;
  std::vector<Instruction *> instructions;
  /// For alias analysis: each place, and whether it is written.
  SetVector<std::pair<MemoryLocation, unsigned>> places;
  std::vector<Span> spans;
  /// The bytes from `low` to just before `high`.
  std::optional<Range> range;
  bool measured = false;
};

class AliasCheckEmitter {
public:
  enum class Pairs : std::uint8_t { All, ApartByTypeAlone };

  AliasCheckEmitter(const NestCopy &copy, const EarlyLoads &loads, Pairs wanted)
      : copy_(copy), loads_(loads), wanted_(wanted), nest_(copy.nest()),
        evolution_(copy.get<ScalarEvolutionAnalysis>()), aliases_(copy.get<AAManager>()),
        ranges_(nest_, evolution_, *copy.endOf(NestCopy::Ranges)),
        tests_(evolution_, *copy.endOf(NestCopy::Ranges)), ir_(copy.endOf(NestCopy::Ranges)) {}

  Obstacle run(MemoryPairs &pairs) {
    constexpr std::size_t mostPairs = 48;
    retyping_ = LoopAliases(nest_).apartByTypeAlone(true);
    gather();
    for (auto one = groups_.begin(); one != groups_.end(); ++one)
      for (auto other = groups_.begin(); other != one; ++other) {
        const bool reloads =
            one->kind == AccessGroup::Kind::Reloaded || other->kind == AccessGroup::Kind::Reloaded;
        // LLVM's dependence analysis knows more of two accesses to one array than their ranges could tell.
        if ((one->pointer == other->pointer && !reloads) ||
            !(mayRetype(*one, *other) || (wanted_ == Pairs::All && mayConflict(*one, *other))))
          continue;
        if (!measure(*one) || !measure(*other)) {
          if (reloads)
            return cause::unknownStores;
          continue;
        }
        if (pairs.size() == mostPairs && wanted_ == Pairs::All && mayConflict(*one, *other))
          return cause::tooManyArrays;
        if (pairs.size() == mostPairs)
          continue;
        AccessGroup &stored = other->stored ? *other : *one;
        AccessGroup &rest = other->stored ? *one : *other;
        separate(stored, rest);
        pairs.emplace_back(memoryOf(stored), memoryOf(rest));
      }
    addScopes();
    dropUntestedTypes();
    return {};
  }

private:
  [[nodiscard]] Memory memoryOf(const AccessGroup &group) const {
    // What only the copy computes, such as a cast of an early load, is gone with the copy.
    Value *pointer = group.pointer;
    for (SmallPtrSet<Value *, 8> seen; isa_and_nonnull<Instruction>(pointer) && !loads_.contains(pointer) &&
                                       copy_.originalOf(pointer) == pointer;)
      pointer = seen.insert(pointer).second
                    ? cast<Instruction>(pointer)->getOperand(isa<SelectInst>(pointer) ? 1 : 0)
                    : nullptr;
    const auto early = loads_.find(pointer);
    return {early != loads_.end() ? early->second.source
            : pointer             ? copy_.originalOf(pointer)
                                  : nullptr,
            group.kind == AccessGroup::Kind::Reloaded};
  }

  AccessGroup &groupOf(AccessGroup::Kind kind, Value *pointer) {
    const auto found = find_if(
        groups_, [&](const AccessGroup &each) { return each.kind == kind && each.pointer == pointer; });
    return found == groups_.end() ? groups_.emplace_back(AccessGroup{kind, pointer}) : *found;
  }

  static void addSpan(AccessGroup &group, const SCEV *address, std::int64_t size,
                      ScalarEvolution &evolution) {
    for (Span &span : group.spans)
      if (const auto distance = evolution.computeConstantDifference(address, span.address);
          distance && distance->isSignedIntN(32)) {
        span.first = std::min(span.first, distance->getSExtValue());
        span.end = std::max(span.end, distance->getSExtValue() + size);
        return;
      }
    group.spans.push_back({address, 0, size});
  }

  /// `length` is null for a load or a store, whose size is that of its type.
  void addAccess(Instruction &instruction, Value *address, Value *length, bool stores) {
    const SCEV *expression = evolution_.getSCEV(address);
    const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(expression));
    const bool fixed = !length && nest_.isLoopInvariant(address);
    const AccessGroup::Kind kind = !nest_.contains(&instruction) ? AccessGroup::Kind::Reloaded
                                   : fixed                       ? AccessGroup::Kind::Fixed
                                                                 : AccessGroup::Kind::Moving;
    Value *pointer = base ? base->getValue() : address;
    // Branches may choose between places in one table.
    if (const auto *table = dyn_cast<GlobalVariable>(getUnderlyingObjectAggressive(pointer)); table && !fixed)
      pointer = const_cast<GlobalVariable *>(table);
    AccessGroup &group = groupOf(kind, pointer);
    AAMDNodes tags = instruction.getAAMetadata();
    // A scope that is declared in the nest holds only within one iteration.
    if (declaresScopes_)
      tags.Scope = tags.NoAlias = nullptr;
    const std::int64_t size =
        length
            ? 0
            : instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction)).getKnownMinValue();
    group.places.insert({fixed ? MemoryLocation(address, LocationSize::precise(size), tags)
                               : MemoryLocation::getBeforeOrAfter(group.pointer, tags),
                         stores ? 1 : 0});
    group.stored |= stores;
    group.instructions.push_back(&instruction);
    addSpan(group, expression, size, evolution_);
    if (length)
      addSpan(group,
              evolution_.getAddExpr(
                  expression, evolution_.getNoopOrZeroExtend(evolution_.getSCEV(length), ir_.getInt64Ty())),
              0, evolution_);
    group.measured |= address->getType()->getPointerAddressSpace() != 0;
  }

  void gather() {
    declaresScopes_ = declaresScopes(nest_);
    for (BasicBlock *block : nest_.blocks())
      for (Instruction &instruction : *block) {
        if (Value *address = getLoadStorePointerOperand(&instruction)) {
          addAccess(instruction, address, nullptr, isa<StoreInst>(instruction));
        } else if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
          addAccess(instruction, bulk->getRawDest(), bulk->getLength(), true);
          if (auto *transfer = dyn_cast<MemTransferInst>(bulk))
            addAccess(instruction, transfer->getRawSource(), bulk->getLength(), false);
        } else if (instruction.mayWriteToMemory() && !isAssumeLikeIntrinsic(&instruction)) {
          groupOf(AccessGroup::Kind::Errno, nullptr).instructions.push_back(&instruction);
          groupOf(AccessGroup::Kind::Errno, nullptr).stored = true;
        }
      }
    for (const auto &[load, early] : loads_)
      addAccess(*cast<Instruction>(load), early.address, nullptr, false);
  }

  [[nodiscard]] bool mayConflict(const AccessGroup &one, const AccessGroup &other) const {
    if (other.kind == AccessGroup::Kind::Errno)
      return mayConflict(other, one);
    return any_of(other.places, [&](const auto &theirs) {
      if (one.kind == AccessGroup::Kind::Errno)
        return any_of(one.instructions, [&](const Instruction *call) {
          return isModSet(aliases_.getModRefInfo(call, theirs.first));
        });
      return any_of(one.places, [&](const auto &ours) {
        return ours.second + theirs.second > 0 && !aliases_.isNoAlias(ours.first, theirs.first);
      });
    });
  }

  [[nodiscard]] bool mayRetype(const AccessGroup &one, const AccessGroup &other) const {
    const auto isBetween = [](AccessPair pair, const AccessGroup &stored, const AccessGroup &rest) {
      return is_contained(stored.instructions, pair.first) && is_contained(rest.instructions, pair.second);
    };
    return any_of(retyping_, [&](AccessPair pair) {
      return isBetween(pair, one, other) || isBetween(pair, other, one);
    });
  }

  void dropUntestedTypes() {
    if (!retyping_.empty())
      for (const auto &[store, access] : LoopAliases(nest_).apartByTypeAlone(true))
        access->setMetadata(LLVMContext::MD_tbaa, nullptr);
    for (BasicBlock *block : nest_.blocks())
      for (Instruction &copy : make_filter_range(*block, IsaPred<MemTransferInst>))
        copy.setMetadata(LLVMContext::MD_tbaa, nullptr);
  }

  Range rangeOfErrno() {
    const Term low = Term::ofSigned(evolution_.getUnknown(writeErrnoAddress(ir_)));
    return {low, low + sizeof(int)};
  }

  /// Finds the group's range, once. False if it has none.
  bool measure(AccessGroup &group) {
    if (std::exchange(group.measured, true))
      return group.range.has_value();
    Range all = group.kind == AccessGroup::Kind::Errno ? rangeOfErrno() : Range();
    for (const Span &span : group.spans) {
      const std::optional<Range> range = ranges_.rangeOf(span.address);
      if (!range)
        return (group.range = ranges_.rangeOfTable(span.address)).has_value();
      const Range bytes = bytesAround(*range, span.first, span.end);
      all = all.low.exists()
                ? Range{smaller(all.low, bytes.low), larger(all.high, bytes.high), all.holds && bytes.holds}
                : bytes;
    }
    group.range = std::move(all);
    return true;
  }

  void separate(AccessGroup &one, AccessGroup &other) {
    if (!one.range || !other.range)
      return;
    copy_.require(NestCopy::Ranges, tests_.write(areApart(*one.range, *other.range)));
    if (one.kind != AccessGroup::Kind::Reloaded && other.kind != AccessGroup::Kind::Reloaded) {
      apart_[&one].push_back(&other);
      apart_[&other].push_back(&one);
    }
  }

  void addScopes() {
    LLVMContext &context = ir_.getContext();
    MDBuilder builder(context);
    MDNode *domain = builder.createAnonymousAliasScopeDomain();
    DenseMap<const AccessGroup *, Metadata *> scopes;
    ir_.SetInsertPoint(nest_.getLoopPreheader()->getTerminator());
    for (const AccessGroup *group : make_first_range(apart_)) {
      scopes[group] = builder.createAnonymousAliasScope(domain);
      // The scopes hold for one run of the nest. The next may swap its arrays.
      ir_.CreateNoAliasScopeDeclaration(MDNode::get(context, scopes[group]));
    }
    for (const auto &[group, others] : apart_) {
      const auto theirs = to_vector(map_range(others, [&](const AccessGroup *each) { return scopes[each]; }));
      for (Instruction *access : group->instructions) {
        // A copy of memory is in two groups, and one scope cannot speak for both its ends.
        if (isa<MemTransferInst>(access))
          continue;
        for (const auto &[kind, list] : {std::pair(LLVMContext::MD_alias_scope, ArrayRef(scopes[group])),
                                         std::pair(LLVMContext::MD_noalias, ArrayRef(theirs))})
          access->setMetadata(kind,
                              MDNode::concatenate(access->getMetadata(kind), MDNode::get(context, list)));
      }
    }
  }

  const NestCopy &copy_;
  const EarlyLoads &loads_;
  Pairs wanted_;
  Loop &nest_;
  ScalarEvolution &evolution_;
  AAResults &aliases_;
  RangeFinder ranges_;
  TestWriter tests_;
  IRBuilder<> ir_;
  bool declaresScopes_ = false;
  std::vector<AccessPair> retyping_;
  std::deque<AccessGroup> groups_;
  MapVector<const AccessGroup *, std::vector<const AccessGroup *>> apart_;
};

} // namespace

EarlyLoads hoistReloads(const NestCopy &copy) {
  Function &owner = *copy.original().getHeader()->getParent();
  const DominatorTree &dominators = copy.analyses().getResult<DominatorTreeAnalysis>(owner);
  const Reloads reloads = findReloads(copy.original(), copy.analyses().getResult<LoopAnalysis>(owner),
                                      dominators, copy.analyses().getResult<AAManager>(owner));
  IRBuilder<> ir(copy.endOf(NestCopy::Entry));
  DenseMap<const Value *, Value *> early;
  const auto earlyOf = [&](Value *value) {
    return copy.original().isLoopInvariant(value) ? copy.copyOf(value) : early.lookup(value);
  };
  EarlyLoads loads;
  for (Instruction *invariant : reloads.invariantIfNoAlias) {
    if (auto *phi = dyn_cast<PHINode>(invariant)) {
      // A loop's phi starts with what comes from before the loop, and early loads rely on that value.
      const auto *forward = find_if(
          phi->blocks(), [&](BasicBlock *from) { return !dominators.dominates(phi->getParent(), from); });
      early[phi] = earlyOf(phi->getIncomingValueForBlock(*forward));
      continue;
    }
    if (const Instruction *earlier = reloads.repeats.lookup(invariant)) {
      early[invariant] = early.lookup(earlier);
      continue;
    }
    Instruction *made = cast<Instruction>(copy.copyOf(invariant))->clone();
    for (const auto &[use, operand] : zip(made->operands(), invariant->operand_values()))
      use.set(earlyOf(operand));
    if (auto *load = dyn_cast<LoadInst>(invariant)) {
      loads[made] = {made->getOperand(0), load};
      made->dropUnknownNonDebugMetadata(
          {LLVMContext::MD_tbaa, LLVMContext::MD_alias_scope, LLVMContext::MD_noalias});
      const Reloads::Conditions conditions = reloads.conditions.lookup(load);
      if (reloads.neighbours.contains(load)) {
        Value *isReadable = sharesPage(ir, *load, made->getOperand(0), reloads.neighbours.at(load));
        copy.require(NestCopy::Entry, isReadable);
        made->setOperand(
            0, ir.CreateSelect(isReadable, made->getOperand(0), harmlessAddress(*owner.getParent())));
      }
      for (const auto &[condition, wanted] : reverse(conditions))
        made->setOperand(0, ir.CreateSelect(wanted ? earlyOf(condition) : ir.CreateNot(earlyOf(condition)),
                                            made->getOperand(0), harmlessAddress(*owner.getParent())));
    }
    early[invariant] = ir.Insert(made);
  }
  for (Instruction *invariant : reloads.invariantIfNoAlias)
    if (auto *phi = dyn_cast<PHINode>(invariant))
      for (Value *input : phi->incoming_values())
        if (earlyOf(input) != early[phi])
          copy.require(NestCopy::Entry, ir.CreateICmpEQ(earlyOf(input), early[phi]));
  const auto inNest =
      to_vector(map_range(reloads.invariantIfNoAlias, [&](Value *each) { return copy.copyOf(each); }));
  for (const auto &[invariant, old] : zip(reloads.invariantIfNoAlias, inNest)) {
    old->replaceAllUsesWith(early[invariant]);
    cast<Instruction>(old)->eraseFromParent();
  }
  copy.forgetAnalyses();
  return loads;
}

Obstacle requireNoOverlap(const NestCopy &copy, const EarlyLoads &loads, MemoryPairs &pairs) {
  Obstacle obstacle = AliasCheckEmitter(copy, loads, AliasCheckEmitter::Pairs::All).run(pairs);
  copy.forgetAnalyses();
  return obstacle;
}

void requireTypesApart(const NestCopy &copy) {
  MemoryPairs pairs;
  AliasCheckEmitter(copy, EarlyLoads(), AliasCheckEmitter::Pairs::ApartByTypeAlone).run(pairs);
  copy.forgetAnalyses();
}

} // namespace looptune
