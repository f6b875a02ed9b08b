#include "daemon/worker/compile/instrumented.h"

#include "passes/analysis/data_flow.h"
#include "passes/extract/trace.h"

namespace looptune {

void instrumentKernel(llvm::Module &kernel, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids,
                      bool typedStores, wire::Built &built) {
  pipeline.runPasses(kernel, passesBeforeTrace);
  built.set_branches_on_data(branchesOnData(kernel, true));
  built.set_indexes_by_data(indexesByData(kernel));
  instrumentForTrace(kernel, ids, typedStores);
}

} // namespace looptune
