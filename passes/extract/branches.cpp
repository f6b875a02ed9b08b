#include "passes/extract/branches.h"

#include "passes/extract/trace.h"
#include "passes/formats/listing.h"
#include "passes/ir/rust.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

Value *conditionOf(const Instruction &instruction) {
  if (const auto *branch = dyn_cast<BranchInst>(&instruction))
    return branch->isConditional() ? branch->getCondition() : nullptr;
  return isa<SelectInst, SwitchInst>(instruction) ? instruction.getOperand(0) : nullptr;
}

void addConstants(const Value &value, int depth, Branch &branch) {
  if (const auto *integer = dyn_cast<ConstantInt>(&value)) {
    if (const auto number = integer->getValue().trySExtValue(); number && integer->getBitWidth() > 1)
      branch.integers.insert(*number);
  } else if (const auto *real = dyn_cast<ConstantFP>(&value)) {
    APFloat number = real->getValue();
    bool inexact = false;
    number.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &inexact);
    if (number.isFinite())
      branch.reals.insert(number.convertToDouble());
  } else if (depth > 0 && isa<CmpInst, BinaryOperator, UnaryOperator, CastInst, CallInst, PHINode>(value)) {
    constexpr unsigned mostOperands = 4;
    if (const auto &user = cast<User>(value); user.getNumOperands() <= mostOperands)
      for (const Value *operand : user.operand_values())
        addConstants(*operand, depth - 1, branch);
  }
}

void markTaken(IRBuilder<> &ir, Value *index) {
  Value *taken = ir.GetInsertBlock()->getModule()->getOrInsertGlobal(trace_symbols::taken, ir.getPtrTy());
  ir.CreateStore(ir.getInt8(1), ir.CreatePtrAdd(ir.CreateLoad(ir.getPtrTy(), taken), index));
}

void probeSwitch(SwitchInst &choice, const Branch &common, std::vector<Branch> &branches) {
  for (BasicBlock *target : SetVector<BasicBlock *>(from_range, successors(&choice))) {
    if (isa<UnreachableInst>(target->front()))
      continue;
    Branch &branch = branches.emplace_back(common);
    for (const auto &each : choice.cases())
      if (each.getCaseSuccessor() == target || target == choice.getDefaultDest())
        addConstants(*each.getCaseValue(), 0, branch);
    IRBuilder<> ir(SplitBlockPredecessors(target, {choice.getParent()}, "")->getTerminator());
    markTaken(ir, ir.getInt64(branches.size() - 1));
  }
}

/// Tells the tracer of a pointer that is compared with null. flang compares its address with 0.
void probeNullTest(Instruction &instruction) {
  using namespace PatternMatch;
  Value *pointer = nullptr;
  if (!match(&instruction, m_c_ICmp(m_CombineOr(m_PtrToInt(m_Value(pointer)), m_Value(pointer)), m_Zero())) ||
      !pointer->getType()->isPointerTy())
    return;
  IRBuilder<> ir(&instruction);
  callHook(ir, trace_symbols::nullTest, {ir.CreateAddrSpaceCast(pointer, ir.getPtrTy())});
}

} // namespace

bool isChoice(const Instruction &instruction) {
  const Value *condition = conditionOf(instruction);
  return condition && !isa<Constant>(condition) && !condition->getType()->isVectorTy();
}

SourcePlace placeOf(const Instruction &instruction) {
  const DILocation *location = usersLocation(instruction.getDebugLoc());
  return location ? placeOf(*location) : SourcePlace();
}

SourcePlace placeOf(const DILocation &location) {
  // In a marked build the line holds a mark, and the column holds the line.
  const bool marked = location.getLine() >= markLines;
  const unsigned line = marked ? location.getColumn() : location.getLine();
  return line > 0 ? SourcePlace{pathOf(*location.getScope()), line, marked ? 0 : location.getColumn()}
                  : SourcePlace();
}

SourcePlace placeOfChoice(const Instruction &choice) {
  std::vector<const Instruction *> nearby{&choice};
  if (const auto *condition = dyn_cast<Instruction>(conditionOf(choice)))
    nearby.push_back(condition);
  // flang gives no line to the test that chooses a version of a loop.
  if (choice.isTerminator())
    nearby.push_back(choice.getSuccessor(0)->getTerminator());
  for (const Instruction *each : nearby)
    if (SourcePlace place = placeOf(*each); place.line > 0)
      return place;
  return {};
}

std::vector<Choice> findChoices(Module &module, const std::map<LoopKey, unsigned> &ids) {
  std::map<const BasicBlock *, std::set<unsigned>> own;
  for (Function &function : module)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      for (const BasicBlock *block : ids.contains(key) ? loop.getBlocks() : ArrayRef<BasicBlock *>())
        own[block].insert(ids.at(key));
    });
  std::map<const Function *, std::set<unsigned>> ofCallers;
  const auto loopsAround = [&](const Instruction &instruction) {
    std::set<unsigned> loops = own[instruction.getParent()];
    loops.merge(std::set(ofCallers[instruction.getFunction()]));
    return loops;
  };
  for (bool grew = true; std::exchange(grew, false);)
    for (const Function &function : module)
      for (const User *user : function.users())
        if (const auto *call = dyn_cast<Instruction>(user); call && !function.isDeclaration())
          for (const unsigned loop : loopsAround(*call))
            grew |= ofCallers[&function].insert(loop).second;

  std::vector<Choice> choices;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (isChoice(instruction))
        choices.push_back({&instruction, loopsAround(instruction)});
  return choices;
}

std::vector<Branch> probeBranches(const std::vector<Choice> &choices) {
  // Enough for `fabs(x - 0.5) > 100 && ...`, with its conversions.
  constexpr int deepest = 5;
  std::vector<Branch> branches;
  SetVector<Function *> functions;
  for (const auto &[instruction, loops] : choices) {
    functions.insert(instruction->getFunction());
    Branch common{placeOfChoice(*instruction), loops};
    addConstants(*conditionOf(*instruction), deepest, common);
    if (auto *choice = dyn_cast<SwitchInst>(instruction)) {
      probeSwitch(*choice, common, branches);
      continue;
    }
    IRBuilder<> ir(instruction);
    Value *holds = ir.CreateZExt(ir.CreateFreeze(conditionOf(*instruction)), ir.getInt64Ty());
    markTaken(ir, ir.CreateAdd(holds, ir.getInt64(branches.size())));
    branches.insert(branches.end(), 2, common);
  }
  for (Function *function : functions)
    for_each(instructions(*function), probeNullTest);
  return branches;
}

} // namespace looptune
