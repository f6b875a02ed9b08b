// A loop's memory slices, the dependences between them, and what follows for ivdep.
#include "passes/model/access.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

using Pattern = Slice::Pattern;

struct SlicedAccess : Access {
  const SCEV *base = nullptr;
  Slice slice;
};

SlicedAccess describe(Instruction &instruction, const Loop &loop, ScalarEvolution &evolution,
                      SourceNames &names) {
  SlicedAccess access{Access::fromBase(instruction, loop, evolution)};
  access.base = evolution.getPointerBase(access.address);
  const auto *object = dyn_cast<SCEVUnknown>(access.base);
  Slice &slice = access.slice;
  slice.name = names.of(object ? *object->getValue() : *addressOf(instruction), Slice::nameless);
  slice.access = &instruction;
  slice.stored = isa<StoreInst>(instruction);
  slice.loaded = !slice.stored;
  slice.elementBytes = std::max<unsigned>(
      1, instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction)).getKnownMinValue());
  if (access.linear)
    slice.pattern = access.linear->stride->isZero() ? Pattern::Invariant : Pattern::Strided;
  if (access.linear && slice.pattern == Pattern::Strided)
    slice.stride = names.of(*access.linear->stride, 0, slice.elementBytes);
  slice.consecutive = access.direction() == 1;
  return access;
}

struct Meeting {
  bool possible = true;
  std::optional<std::uint64_t> distance;
};

/// Can two accesses to one object touch the same byte in different iterations?
Meeting meet(const Access &store, const Access &other, const Loop &loop, ScalarEvolution &evolution) {
  const std::optional<Distances> distances = distancesBetween(store, other, evolution);
  if (!distances || (!distances->isProved && distances->least == 0))
    return {};
  const std::int64_t nearest = std::max({distances->least, -distances->most, std::int64_t{1}});
  const std::int64_t trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (distances->least > distances->most || (distances->least == 0 && distances->most == 0) ||
      (trips > 0 && nearest >= trips))
    return {.possible = !distances->isProved};
  return {.distance = nearest};
}

bool mayOverlap(const Access &first, const Access &second, AAResults &aliases, bool trustTypes) {
  const auto anywhere = [&](const Access &access) {
    return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(access.instruction),
                                            trustTypes ? access.instruction->getAAMetadata() : AAMDNodes());
  };
  return !aliases.isNoAlias(anywhere(first), anywhere(second));
}

void addSlice(std::vector<Slice> &slices, const Slice &added) {
  const auto same = find_if(slices, [&](const Slice &each) {
    return std::tie(each.name, each.pattern, each.stride, each.elementBytes) ==
           std::tie(added.name, added.pattern, added.stride, added.elementBytes);
  });
  if (same == slices.end()) {
    slices.push_back(added);
    return;
  }
  if (added.stored && !same->stored)
    same->access = added.access;
  same->stored |= added.stored;
  same->loaded |= added.loaded;
  same->conditional |= added.conditional;
}

std::string refusalOf(const MemoryModel &model, const Loop &loop) {
  if (!loop.isInnermost())
    return "the loop is not an innermost one";
  for (const Dependence &each : model.dependences)
    if (each.distance)
      return "an element of `" + each.stored + "` is stored in one iteration and used in another, " +
             std::to_string(*each.distance) + " apart";
  for (const Slice &slice : model.slices)
    if (slice.stored && slice.pattern != Pattern::Strided)
      return "the store to `" + slice.name + "` might hit one place twice";
  return "";
}

std::string promiseOf(const std::vector<Dependence> &unproven) {
  std::vector<std::string> clauses;
  std::vector<std::string> done;
  for (const Dependence &first : unproven) {
    if (is_contained(done, first.stored))
      continue;
    const std::string stored = "`" + first.stored + "`";
    std::vector<std::string> others;
    for (const Dependence &each : unproven) {
      if (each.stored == first.stored && each.other == first.stored)
        clauses.push_back("no iteration touches an element of " + stored + " that another one stores");
      else if (each.stored == first.stored && !is_contained(done, each.other))
        others.push_back("`" + each.other + "`");
    }
    if (!others.empty())
      clauses.push_back(stored + (others.size() == 1 ? " does not overlap " : " overlaps neither ") +
                        join(others, " nor "));
    done.push_back(first.stored);
  }
  return join(clauses, ", and ");
}

} // namespace

bool isConstantData(const Value &address) {
  const auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(&address));
  return global && global->isConstant();
}

MemoryModel::MemoryModel(Loop &loop, ScalarEvolution &evolution, AAResults &aliases,
                         const DominatorTree &dominators, SourceNames &names) {
  std::vector<SlicedAccess> accesses;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      if (instruction.isVolatile() || instruction.isAtomic())
        ivdepRefusal = "the loop has a volatile or atomic access";
      if (!isa<LoadInst, StoreInst>(instruction))
        continue;
      SlicedAccess &access = accesses.emplace_back(describe(instruction, loop, evolution, names));
      access.slice.conditional =
          loop.isInnermost() && loop.getLoopLatch() && !dominators.dominates(block, loop.getLoopLatch());
      addSlice(slices, access.slice);
    }

  // The promise covers pointers of unlike types too, since it must hold under -fno-strict-aliasing.
  std::vector<Dependence> promised;
  for (const SlicedAccess &store : accesses) {
    if (!store.slice.stored)
      continue;
    for (const SlicedAccess &other : accesses) {
      Meeting meeting{.possible = false};
      if (store.base != other.base)
        meeting.possible = mayOverlap(store, other, aliases, true);
      else if (loop.isInnermost())
        meeting = meet(store, other, loop, evolution);
      const Dependence found{store.slice.name, other.slice.name, meeting.distance,
                             isConstantData(*addressOf(*other.instruction))};
      if (meeting.possible && !is_contained(dependences, found))
        dependences.push_back(found);
      if (!found.distance && !is_contained(promised, found) &&
          (meeting.possible || (store.base != other.base && mayOverlap(store, other, aliases, false))))
        promised.push_back(found);
    }
  }
  if (ivdepRefusal.empty())
    ivdepRefusal = refusalOf(*this, loop);
  if (!dependences.empty())
    ivdepPromise = promiseOf(promised);
}

} // namespace looptune
