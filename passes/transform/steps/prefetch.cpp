// A loop that waits for memory asks for it ahead of time. With outer_prefetch(N):
//
//   for (j = 0; j < n; j++)          before iteration j, a *helper* has run for all up to j + N. It does only
//     sum += grid[at[j]].value;      what computes `&grid[at[j]]`, and prefetches that.
//
//   while (high - low > 1)           each step of a bisection prefetches both elements that the next may read
//     a[middle = ...] > x ? (high = middle) : (low = middle);
#include "passes/exactness/float_flags.h"
#include "passes/model/dependences.h"
#include "passes/model/reloads.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause nothingToFetch{
    "nothing-to-fetch", "it is no bisection, and has no index that could be read ahead of its iteration"};
constexpr std::int64_t lineBytes = 64;

void writePrefetch(IRBuilder<> &ir, Value *address) {
  constexpr int intoEveryCache = 3;
  ir.CreateIntrinsic(Intrinsic::prefetch, {address->getType()},
                     {ir.CreateFreeze(address), ir.getInt32(0), ir.getInt32(intoEveryCache), ir.getInt32(1)});
}

/// A load whose next address is one of two, by a condition on what it reads.
struct Bisection {
  Loop *loop = nullptr;
  LoadInst *load = nullptr;
  Value *choice = nullptr;

  /// Whether the value is plain arithmetic on the loop's phis and on the choice. So are their next values, if
  /// asked.
  bool isArithmetic(Value *value, bool throughPhis, int depth = 0) {
    constexpr int deepest = 12;
    if (loop->isLoopInvariant(value))
      return true;
    auto *step = cast<Instruction>(value);
    if (isHeaderPhi(step, *loop))
      return !throughPhis || isArithmetic(nextOf(cast<PHINode>(*step), *loop), false, depth);
    if (!throughPhis && step->getType()->isIntegerTy(1) && sourcesOf(*step, *loop).contains(load))
      return (choice = choice ? choice : step) == step;
    return depth < deepest && !isa<PHINode>(step) && !step->mayReadFromMemory() &&
           step->getType()->isIntOrPtrTy() && !mayRaiseFlag(*step) && isSafeToSpeculativelyExecute(step) &&
           all_of(
               step->operand_values(),
               [&](Value *each) { return isArithmetic(each, throughPhis, depth + 1); });
  }

  /// In the next iteration, or else in this one.
  Value *write(IRBuilder<> &ir, Value *value, bool holds, bool isNext) const {
    if (value == choice || loop->isLoopInvariant(value))
      return value == choice ? ir.getInt1(holds) : value;
    auto *step = cast<Instruction>(value);
    if (isHeaderPhi(step, *loop))
      return isNext ? write(ir, nextOf(cast<PHINode>(*step), *loop), holds, false) : step;
    Instruction *copy = step->clone();
    for (Use &use : copy->operands())
      use.set(write(ir, use, holds, isNext));
    copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndMetadata();
    return ir.Insert(copy);
  }

  void emit() const {
    for (IRBuilder<> ir(load); const bool holds : {false, true})
      writePrefetch(ir, write(ir, load->getPointerOperand(), holds, true));
  }
};

std::optional<Bisection> bisectionOf(Loop &loop) {
  for (BasicBlock *block : loop.isInnermost() ? loop.getBlocks() : ArrayRef<BasicBlock *>())
    for (Instruction &load : make_filter_range(*block, IsaPred<LoadInst>))
      if (Bisection found{&loop, cast<LoadInst>(&load)};
          found.isArithmetic(load.getOperand(0), true) && found.choice)
        return found;
  return std::nullopt;
}

struct HelperPlan {
  /// The bytes that are wanted around an address.
  struct Span {
    std::int64_t first = 0;
    std::int64_t last = 0;
  };

  Loop *loop = nullptr;
  unsigned distance = 0;
  /// It is 0 if the count is not valid.
  Term trips;
  std::vector<Carried> inductions;
  MapVector<Instruction *, Span> addresses;
  Part helper;
};

/// The helper runs iterations that the loop is sure to run. So it may load what they load, if no store can
/// change what decides on that.
class HelperPlanner {
public:
  HelperPlanner(const Model &model, HelperPlan &plan)
      : model_(model), plan_(plan), loop_(*plan.loop), evolution_(model.get<ScalarEvolutionAnalysis>()) {}

  bool run() {
    if (!runsToItsBound(loop_, evolution_) || any_of(loop_.blocks(), [](const BasicBlock *block) {
          return !isa<BranchInst, SwitchInst>(block->getTerminator());
        }))
      return false;
    DependenceTests tests(loop_, evolution_);
    Condition isCounted;
    const Term trips = tests.tripsOf(loop_, isCounted);
    if (!trips.exists())
      return false;
    plan_.trips = choose(isCounted && atMostUnsigned(trips, INT32_MAX), trips, 0);
    copy_if(carriedBy(loop_, evolution_), std::back_inserter(plan_.inductions),
            [&](const Carried &each) { return each.step && tests.ranges().isKnown(each.step); });
    for (BasicBlock *block : loop_.blocks())
      if (model_.get<LoopAnalysis>().getLoopFor(block) == &loop_)
        for_each(make_filter_range(*block, IsaPred<LoadInst, StoreInst>),
                 [&](Instruction &each) { add(each); });
    plan_.helper = helperFor(to_vector(make_first_range(plan_.addresses)));
    return !plan_.addresses.empty();
  }

private:
  [[nodiscard]] Part helperFor(ArrayRef<Instruction *> addresses) const {
    return partOf(addresses, loop_, model_.get<PostDominatorTreeAnalysis>(), {&loop_});
  }

  /// A narrower index reaches too little to leave the cache.
  [[nodiscard]] bool isIndex(const Instruction *each) const {
    constexpr unsigned narrowest = 32;
    return isa<LoadInst>(each) && each->getDataLayout().getTypeSizeInBits(each->getType()) >= narrowest &&
           !evolution_.isLoopInvariant(evolution_.getSCEV(each->getOperand(0)), &loop_);
  }

  /// An old value may well lead to a useless prefetch, but to nothing else.
  [[nodiscard]] bool mayRunAhead(Instruction *each, const Part &helper) const {
    if (isHeaderPhi(each, loop_))
      return is_contained(map_range(plan_.inductions, std::mem_fn(&Carried::phi)), each);
    if (!isa<LoadInst>(each))
      return !each->mayHaveSideEffects() && !each->mayReadFromMemory();
    Instructions users(from_range, ArrayRef{each});
    addUsers(users, loop_);
    return !mayChangeIn(loop_, *each, model_.get<AAManager>()) ||
           none_of(drop_begin(users), [&](Instruction *user) {
             return helper.needed.contains(user) &&
                    (isa<LoadInst>(user) || mayRaiseFlag(*user) ||
                     !(isa<PHINode>(user) || isSafeToSpeculativelyExecute(user)));
           });
  }

  void add(Instruction &access) {
    constexpr std::size_t mostAddresses = 8;
    constexpr std::int64_t widestSpan = 8 * lineBytes;
    std::int64_t offset = 0;
    Value *base = GetPointerBaseWithConstantOffset(addressOf(access), offset, access.getDataLayout());
    if (loop_.isLoopInvariant(base) || std::abs(offset) > widestSpan)
      return;
    auto *address = cast<Instruction>(base);
    const Instructions sources = sourcesOf(*address, loop_);
    const Part helper = helperFor(address);
    // A helper that branched on what is being fetched would wait for it.
    const auto isAwaited = [&](Instruction *each) {
      return isa<LoadInst>(each) && !sources.contains(each) &&
             any_of(sourcesOf(*each->getOperand(0), loop_),
                    [&](const Instruction *source) { return isIndex(source); });
    };
    if (!plan_.addresses.contains(address) &&
        (plan_.addresses.size() == mostAddresses ||
         none_of(sources, [&](Instruction *each) { return isIndex(each); }) ||
         (!isa<PHINode>(address) && any_of(helper.needed, isAwaited)) ||
         !all_of(helper.needed, [&](Instruction *each) { return mayRunAhead(each, helper); })))
      return;
    HelperPlan::Span &span = plan_.addresses.try_emplace(address, offset, offset).first->second;
    span = {std::min(span.first, offset), std::max(span.last, offset)};
  }

  const Model &model_;
  HelperPlan &plan_;
  Loop &loop_;
  ScalarEvolution &evolution_;
};

void writeHelper(IRBuilder<> &ir, const HelperPlan &plan, ValueToValueMapTy &copies) {
  SmallVector<BasicBlock *> blocks(plan.loop->blocks());
  std::iter_swap(find(blocks, plan.loop->getLoopLatch()), blocks.end() - 1);
  copyBlocks(ir, blocks, copies, true);
  for (const auto &[address, span] : plan.addresses) {
    auto *copy = cast<Instruction>(copies[address]);
    const IRBuilder<>::InsertPointGuard guard(ir);
    ir.SetInsertPoint(copy->getParent(), isa<PHINode>(copy) ? copy->getParent()->getFirstNonPHIIt()
                                                            : std::next(copy->getIterator()));
    for (std::int64_t offset = span.first; offset < span.last + lineBytes; offset += lineBytes)
      writePrefetch(ir, ir.CreatePtrAdd(copy, ir.getInt64(std::min(offset, span.last))));
  }
  Part kept = plan.helper;
  kept.needed.insert_range(make_pointer_range(blocks.front()->phis()));
  for (Instruction *each : plan.helper.needed)
    if (!isHeaderPhi(each, *plan.loop) && each != blocks.back()->getTerminator()) {
      auto *copy = cast<Instruction>(copies[each]);
      copy->dropPoisonGeneratingAnnotations();
      if (copy->hasMetadata(LLVMContext::MD_loop))
        copy->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir.getContext()));
    }
  std::erase_if(kept.shortcuts, [&](const auto &each) { return each.first == blocks.back(); });
  cutDownTo(kept, blocks, [&](Value *value) -> Value * { return copies[value]; });
}

void emit(const HelperPlan &plan, ScalarEvolution &evolution) {
  const Loop &loop = *plan.loop;
  BasicBlock *header = loop.getHeader();
  TestWriter tests(evolution, *loop.getLoopPreheader()->getTerminator());
  Value *trips = tests.write(plan.trips);
  std::vector<Progression> inductions;
  for (const Carried &each : plan.inductions)
    inductions.push_back(
        {each.phi, each.phi->getIncomingValueForBlock(loop.getLoopPreheader()), tests.write(each.step)});
  IRBuilder<> ir(&header->front());
  PHINode *number = ir.CreatePHI(ir.getInt64Ty(), 2);
  PHINode *fetched = ir.CreatePHI(ir.getInt64Ty(), 2);
  BasicBlock *start = BasicBlock::Create(ir.getContext(), "", header->getParent(), header->getNextNode());
  ir.SetInsertPoint(start);
  ir.SetCurrentDebugLocation(loop.getLoopLatch()->getTerminator()->getDebugLoc());
  Value *next = ir.CreateAdd(number, ir.getInt64(1));
  Value *wanted =
      ir.CreateBinaryIntrinsic(Intrinsic::umin, ir.CreateAdd(number, ir.getInt64(plan.distance)), trips);
  repeat(ir, ir.CreateSub(wanted, fetched), [&](Value *done) {
    ValueToValueMapTy copies;
    for (const Progression &each : inductions)
      copies[each.phi] = each.at(ir, ir.CreateAdd(fetched, done));
    writeHelper(ir, plan, copies);
  });
  for (const auto &[phi, value] : {std::pair(number, next), std::pair(fetched, wanted)}) {
    phi->addIncoming(ir.getInt64(0), loop.getLoopPreheader());
    phi->addIncoming(value, loop.getLoopLatch());
  }
  ir.CreateBr(header->splitBasicBlock(header->getFirstNonPHIIt()));
  header->getTerminator()->setSuccessor(0, start);
  EliminateUnreachableBlocks(*header->getParent());
}

} // namespace

OrRefusal<Plan> planPrefetch(const Model &model, ArrayRef<Step> schedule) {
  Loop &loop = *schedule.front().loop;
  const auto saying = [&loop](const std::string &words) {
    return [&loop, words](SourceNames &) { return std::vector{nameOf(loop) + " prefetches " + words}; };
  };
  if (const std::optional<Bisection> bisection = bisectionOf(loop))
    return Plan{saying("both elements that its next step may read"),
                [bisection = *bisection](FunctionAnalysisManager &) { bisection.emit(); }};
  HelperPlan plan{&loop, schedule.front().size};
  if (!HelperPlanner(model, plan).run())
    return nothingToFetch;
  return Plan{saying("for up to " + std::to_string(plan.distance) + " iterations ahead"),
              [plan](FunctionAnalysisManager &analyses) {
                emit(plan, analyses.getResult<ScalarEvolutionAnalysis>(*plan.loop->getHeader()->getParent()));
              }};
}

} // namespace looptune
