#include "passes/calls/calls.h"
#include "passes/model/ranges.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/guard/steps.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace looptune {
namespace {

using Role = Invariant::Role;

/// Gathers the parameters and early loads from which a value before the nest is computed.
void addRoots(Value *value, const EarlyLoads &loads, SmallSetVector<Value *, 4> &roots,
              SmallPtrSetImpl<Value *> &seen) {
  if (isa<Argument>(value) || loads.contains(value))
    roots.insert(value);
  else if (auto *instruction = dyn_cast<Instruction>(value); instruction && seen.insert(value).second)
    for (Value *operand : instruction->operand_values())
      addRoots(operand, loads, roots, seen);
}

/// The role that an operand has if it is invariant.
std::optional<Role> roleOf(const Use &use, const LoopInfo &loops) {
  const auto *user = cast<Instruction>(use.getUser());
  if (user->isIntDivRem())
    return use.getOperandNo() == 1 ? std::optional(Role::Divisor) : std::nullopt;
  // With a constant length, a few bytes are copied without a call.
  if (const auto *bulk = dyn_cast<MemIntrinsic>(user))
    return &use == &bulk->getLengthUse() ? std::optional(Role::Count) : std::nullopt;
  if (isa<BranchInst, SwitchInst, SelectInst>(user))
    return use.getOperandNo() == 0 ? std::optional(Role::Flag) : std::nullopt;
  const Loop *loop = loops.getLoopFor(user->getParent());
  const auto anyUser = [&](auto holds) {
    return any_of(user->users(), [&](const User *each) { return holds(*cast<Instruction>(each)); });
  };
  if (isa<ICmpInst>(user) && anyUser([&](const Instruction &each) {
        return each.isTerminator() && loop->contains(&each) && loop->isLoopExiting(each.getParent());
      }))
    return Role::Count;
  const bool steps = anyUser([&](const Instruction &each) {
    return isa<PHINode>(each) && each.getParent() == loop->getHeader() &&
           is_contained(user->operand_values(), &each);
  });
  return steps || user->getOpcode() == Instruction::Mul ? std::optional(Role::Stride) : std::nullopt;
}

} // namespace

std::map<Invariant, Value *> invariantsOf(const NestCopy &copy, const EarlyLoads &loads) {
  const Loop &nest = copy.nest();
  MapVector<Value *, Role> roles;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      for (const Use &use : instruction.operands()) {
        const std::optional<Role> role =
            nest.isLoopInvariant(use) ? roleOf(use, copy.get<LoopAnalysis>()) : std::nullopt;
        SmallSetVector<Value *, 4> roots;
        if (SmallPtrSet<Value *, 8> seen; role)
          addRoots(use, loads, roots, seen);
        roots.remove_if([&](Value *root) {
          const auto *call = dyn_cast<CallInst>(copy.originalOf(root));
          return call && call->hasFnAttr(limitAttribute);
        });
        if (!role || roots.size() != 1 || !roots[0]->getType()->isIntegerTy() ||
            roots[0]->getType()->getIntegerBitWidth() > 64)
          continue;
        Role &known = roles.try_emplace(roots[0], *role).first->second;
        known = std::min(known, *role);
      }
  // Parameters come first, so that their ranks are the same with and without early loads.
  std::map<Invariant, Value *> invariants;
  std::map<Role, unsigned> ranks;
  for (const bool loaded : {false, true})
    for (const auto &[root, role] : roles)
      if (loads.contains(root) == loaded)
        invariants[{role, ranks[role]++}] = root;
  return invariants;
}

void requireValues(const NestCopy &copy, const EarlyLoads &loads, const ValueCase &values) {
  BasicBlock &entry = *copy.endOf(NestCopy::Entry)->getParent();
  const auto computed = to_vector(make_pointer_range(entry));
  IRBuilder<> ir(copy.endOf(NestCopy::Entry));
  MapVector<Value *, Value *> known;
  for (const auto &[invariant, root] : invariantsOf(copy, loads))
    if (const auto value = values.find(invariant); value != values.end()) {
      known[root] = ir.getInt(APInt(64, value->second).trunc(root->getType()->getIntegerBitWidth()));
      copy.require(NestCopy::Entry, ir.CreateICmpEQ(root, known[root]));
    }
  // The entry's own code runs before the test, so what follows from the values is computed again after it.
  ir.SetInsertPoint(copy.endOf(NestCopy::Counts));
  for (Instruction *instruction : computed) {
    if (instruction->isTerminator() || isa<LoadInst>(instruction) ||
        none_of(instruction->operand_values(), [&](Value *operand) { return known.contains(operand); }))
      continue;
    Instruction *again = ir.Insert(instruction->clone());
    for (Use &use : again->operands())
      use.set(known.contains(use) ? known[use] : use.get());
    Value *constant = ConstantFoldInstruction(again, again->getDataLayout());
    known[instruction] = constant ? constant : again;
  }
  for (const auto &[value, replacement] : known)
    value->replaceUsesWithIf(
        replacement, [&](const Use &use) { return cast<Instruction>(use.getUser())->getParent() != &entry; });
  copy.forgetAnalyses();
}

bool requireTrips(const NestCopy &copy, const Loop &loop, const Settings &guards) {
  // These tests only choose the faster code, so the count's own conditions need not hold.
  Condition ignored;
  ScalarEvolution &evolution = copy.get<ScalarEvolutionAnalysis>();
  const Term repeats =
      RangeFinder(copy.nest(), evolution, *copy.endOf(NestCopy::Counts)).repeatsOf(loop, ignored);
  if (!repeats.exists())
    return false;
  Condition fits;
  if (guards.minTrips > 0)
    fits &= atMostUnsigned(guards.minTrips - 1, repeats);
  if (guards.maxTrips > 0)
    fits &= atMostUnsigned(repeats, guards.maxTrips - 1);
  copy.require(NestCopy::Counts, TestWriter(evolution, *copy.endOf(NestCopy::Counts)).write(fits));
  // One taken branch is a large part of a short call, so the way to the original is laid out straight.
  if (guards.minTrips > 1)
    copy.endOf(NestCopy::Counts)
        ->setMetadata(LLVMContext::MD_prof, MDBuilder(evolution.getContext()).createBranchWeights(2, 3));
  return true;
}

} // namespace looptune
