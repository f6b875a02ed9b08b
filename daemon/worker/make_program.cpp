#include "daemon/worker/make_program.h"

namespace looptune {
namespace {

int nestDepth(const std::vector<wire::LoopStudy> &studies, unsigned id, int limit) {
  int deepest = 0;
  for (const unsigned child : studies[id].children())
    deepest = std::max(deepest, limit > 0 ? nestDepth(studies, child, limit - 1) : 0);
  return deepest + (studies[id].has_model() && studies[id].model().constant_trip_count() == 0 ? 1 : 0);
}

} // namespace

Program makeProgram(const Submission &submission, const Compiler &compiler, const wire::Built &baseline,
                    const wire::Built &traced, const wire::Built &data) {
  constexpr int deepestNest = 8;
  Program program{.entry = compiler.entry().getName().str(),
                  .signature = &compiler.signature(),
                  .baseline = baseline.object(),
                  .traced = traced.object(),
                  .data = data.object(),
                  .objects = {submission.kernel().objects().begin(), submission.kernel().objects().end()},
                  .loops = compiler.studies().size(),
                  .branchesOnData = traced.branches_on_data(),
                  .indexesByData = traced.indexes_by_data()};
  for (const Signature::Global &global : compiler.signature().globals)
    if (!submission.isLifted() && llvm::is_contained(baseline.mutable_globals(), global.symbol))
      program.globals.push_back(global);
  for (unsigned id = 0; id < program.loops; ++id)
    program.depth = std::max(program.depth, nestDepth(compiler.studies(), id, deepestNest));
  return program;
}

} // namespace looptune
