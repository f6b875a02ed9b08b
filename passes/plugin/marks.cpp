#include "passes/plugin/marks.h"

#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/ir/rust.h"
#include "passes/source/source_names.h"
#include "passes/source/user_calls.h"
#include "passes/transform/restrict.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

using namespace llvm;

namespace looptune {
namespace {

Mark markOf(const LoopIdentity &identity, bool internal, const std::string &target) {
  const std::uint64_t hash =
      xxh3_64bits(identity.function + " " + (internal ? identity.file : "") + " " + identity.code + " " +
                  target + " " + std::to_string(identity.ordinal));
  return firstMark + (hash % (markLines - firstMark));
}

/// A report names the lines of conditions and of what holds a loop back, so lines are kept, as columns.
unsigned lineOf(const Instruction &instruction, const DISubprogram &function) {
  const DILocation *location = usersLocation(instruction.getDebugLoc());
  return location && location->getFile() == function.getFile() ? location->getLine() : 0;
}

} // namespace

std::vector<ListedLoop> markLoops(Module &module, const std::string &file, const BuildTarget &target) {
  std::vector<ListedLoop> listed;
  // Inner loops are visited later, and overwrite the marks of their blocks.
  DenseMap<BasicBlock *, Mark> marks;
  const auto hasLines = [](const Function &function) { return function.getSubprogram() != nullptr; };
  forEachIdentity(module, file, hasLines, [&](Loop &loop, const LoopIdentity &identity) {
    const Function &function = *loop.getHeader()->getParent();
    const DILocation *start = usersStartOf(loop);
    ListedLoop &added = listed.emplace_back(
        ListedLoop{.identity = identity,
                   .internal = isInternal(function),
                   .target = target.of(function),
                   .llvm = llvmVersion(),
                   .mark = markOf(identity, isInternal(function), target.of(function)),
                   .parent = marks.lookup(loop.getHeader()),
                   .name = sourceName(identity.function),
                   .source = pathOf(start ? *start->getScope() : *function.getSubprogram()),
                   .line = start ? start->getLine() : 0,
                   .column = start ? start->getColumn() : 0,
                   .written = !readHint(loop.getLoopID()).empty(),
                   .innermost = loop.isInnermost(),
                   .userCalls = userCallsOf(function),
                   .symbol = isRust(module) ? function.getName().str() : identity.function});
    // Fortran and Rust have no `restrict`, and already assume that arguments do not alias.
    for (const Argument *parameter :
         isFortran(module) || isRust(module) ? SetVector<Argument *>() : restrictableIn(loop))
      added.restrictable.push_back(parameter->getName().str());
    stampKey(loop, added.mark);
    for (BasicBlock *block : loop.blocks())
      marks[block] = added.mark;
  });
  for (const auto &[block, mark] : marks) {
    // All get one scope, so that instructions which LLVM merges keep their line.
    DISubprogram *scope = block->getParent()->getSubprogram();
    for (Instruction &instruction : *block)
      instruction.setDebugLoc(
          DILocation::get(module.getContext(), markLines + mark, lineOf(instruction, *scope), scope));
  }
  // LLVM forgets the variables of a scope that has no instruction, and a report needs their names.
  for (Function &function : make_filter_range(module, hasLines))
    for (Instruction &instruction : instructions(function))
      for (DbgRecord &record : instruction.getDbgRecordRange())
        if (!record.getDebugLoc().getInlinedAt())
          record.setDebugLoc(DILocation::get(module.getContext(), 0, 0, function.getSubprogram()));
  return listed;
}

void spreadMarks(Module &module) {
  const auto hasLine = [](const Instruction &each) {
    return each.getDebugLoc() && each.getDebugLoc().getLine();
  };
  for (Function &function : module)
    for (BasicBlock &block : function) {
      const auto first = find_if(block, hasLine);
      if (first == block.end())
        continue;
      DebugLoc last = first->getDebugLoc();
      for (Instruction &instruction : block) {
        if (hasLine(instruction))
          last = instruction.getDebugLoc();
        else
          instruction.setDebugLoc(last);
      }
    }
}

void noteEffects(const Module &module, const Remarks &remarks, std::vector<ListedLoop> &loops) {
  DenseSet<Mark> gathering;
  for (const Function &function : module)
    if (is_contained({Intrinsic::masked_gather, Intrinsic::masked_scatter}, function.getIntrinsicID()))
      for (const User *user : function.users())
        if (const DebugLoc &location = cast<Instruction>(user)->getDebugLoc())
          gathering.insert(markAtLine(location.getLine()));
  for (ListedLoop &loop : loops)
    if (const auto found = remarks.effects.find(loop.mark); found != remarks.effects.end()) {
      loop.width = found->second.width;
      loop.interleave = found->second.interleave;
      loop.unroll = found->second.unroll;
      loop.fullyUnrolled = found->second.fullyUnrolled;
      loop.idiom = found->second.idiom;
      loop.gathers = gathering.contains(loop.mark);
    }
}

} // namespace looptune
