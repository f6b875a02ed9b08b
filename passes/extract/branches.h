// The branches of a kernel, and the probes that tell which of them a call takes.
#pragma once

#include "passes/ir/catalog.h"

#include <llvm/IR/DebugLoc.h>

#include <set>

namespace looptune {

/// The line is 0 if it is not known.
struct SourcePlace {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

SourcePlace placeOf(const llvm::DILocation &location);
SourcePlace placeOf(const llvm::Instruction &instruction);

/// One outcome of a conditional branch, a select or a switch.
struct Branch {
  SourcePlace place;
  /// The ids of the loops that it runs inside, those of its function's callers included.
  std::set<unsigned> loops;
  /// The constants that its condition is computed from. An input near one of them may take it.
  std::set<std::int64_t> integers;
  std::set<double> reals;
};

/// An instruction that has branches.
struct Choice {
  llvm::Instruction *instruction = nullptr;
  std::set<unsigned> loops;
};

/// Whether the instruction chooses by a scalar that is no constant.
bool isChoice(const llvm::Instruction &instruction);
SourcePlace placeOfChoice(const llvm::Instruction &choice);

/// Only the loops in `ids` are listed, by their numbers there.
std::vector<Choice> findChoices(llvm::Module &module, const std::map<LoopKey, unsigned> &ids);
/// Makes each branch set the byte of trace_symbols::taken whose index it has in the result. It adds blocks.
std::vector<Branch> probeBranches(const std::vector<Choice> &choices);

} // namespace looptune
