// The worker's side of guards: what they could test, and what became of them in one variant.
#pragma once

#include "daemon/worker/compile/submission.h"
#include "passes/transform/guard/guards.h"

#include <set>

namespace looptune {

class SourceNames;

/// Fills in the study's guards, and their part of its model.
void studyGuards(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses, SourceNames &names,
                 wire::LoopStudy &study);

/// Makes each loop report its invariants on entry. The module must be simplified.
void addSurvey(llvm::Module &module, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids);

/// What became of the guards of one variant.
class GuardOutcomes {
public:
  GuardOutcomes(const wire::Job &job, std::map<LoopKey, unsigned> ids) : job_(job), ids_(std::move(ids)) {}

  /// Guards the entry's whole module. Models the copies into `built`, if the job asks for that.
  void carryOut(llvm::Function &entry, llvm::FunctionAnalysisManager &analyses, GuardHooks hooks,
                wire::Built &built);
  /// Why no copy of the loop got its guards.
  [[nodiscard]] Obstacle refusalOf(LoopKey key) const;

private:
  const wire::Job &job_;
  std::map<LoopKey, unsigned> ids_;
  std::set<LoopKey> guarded_;
  std::map<LoopKey, Refusal> refusals_;
};

} // namespace looptune
