// What in a loop's own body stands in the way of fast vectors, in its author's terms. These are facts of the
// code. Which of them matter is decided later, by what the search measured (daemon/verdicts/reasons.h).
#pragma once

#include "passes/model/refusal.h"
#include "passes/summary/loop_model.h"

namespace looptune {

struct Reason {
  Refusal refusal;
  const llvm::Instruction *culprit = nullptr;
};

/// One for each cause at most, the gravest first. The loops inside it are not looked at.
std::vector<Reason> reasonsIn(llvm::Loop &loop, const LoopModel &model,
                              llvm::FunctionAnalysisManager &analyses, SourceNames &names);

/// Why a call of the function is left as a call.
Refusal whyCalled(const llvm::Function &callee, const llvm::TargetLibraryInfo &library);
/// `$0` in a remedy stands for the subject, as in a reason.
std::string remedyOf(const Refusal &refusal);

/// What each iteration is sure to do, outside the loops inside it. The fields are those of wire::Work.
struct IterationWork {
  IterationWork(const llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

  double floatOperations = 0;
  double doubleOperations = 0;
  double floatDivisions = 0;
  double doubleDivisions = 0;
  double bytes = 0;
};

} // namespace looptune
