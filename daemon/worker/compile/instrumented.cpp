#include "daemon/worker/compile/instrumented.h"

#include "passes/calls/section_copy.h"
#include "passes/extract/kernel.h"
#include "passes/extract/trace.h"
#include "passes/model/data_flow.h"

#include <llvm/IR/InstIterator.h>

namespace looptune {
namespace {

v1::Place encode(const SourcePlace &place) {
  v1::Place encoded;
  encoded.set_file(asText(place.file));
  encoded.set_line(place.line);
  encoded.set_column(place.column);
  return encoded;
}

wire::Probes encode(const Probes &probes) {
  const auto copy = [](const auto &from, auto *to) { to->Add(from.begin(), from.end()); };
  wire::Probes encoded;
  for (const Branch &branch : probes.branches) {
    wire::Branch &added = *encoded.add_branches();
    *added.mutable_place() = encode(branch.place);
    copy(branch.loops, added.mutable_loops());
    copy(branch.integers, added.mutable_integers());
    copy(branch.reals, added.mutable_reals());
  }
  for (const AliasClass &each : probes.aliasClasses) {
    wire::AliasClass &added = *encoded.add_alias_classes();
    copy(each.scopes, added.mutable_scopes());
    copy(each.outsideScopes, added.mutable_outside_scopes());
    copy(each.otherTypes, added.mutable_other_types());
  }
  return encoded;
}

} // namespace

void instrumentKernel(llvm::Module &kernel, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids,
                      bool recorded, wire::Built &built) {
  exposeSectionCopies(kernel);
  scopeDummyArguments(kernel);
  pipeline.runPasses(kernel, passesBeforeTrace);
  built.set_branches_on_data(branchesOnData(kernel, true));
  built.set_indexes_by_data(indexesByData(kernel));
  *built.mutable_probes() = encode(instrumentForTrace(kernel, ids, recorded));
}

std::vector<v1::Place> conditionsOf(const llvm::Function &entry) {
  std::vector<v1::Place> places;
  for (const llvm::GlobalValue *global : reachableFrom(entry))
    if (const auto *function = llvm::dyn_cast<llvm::Function>(global))
      for (const llvm::Instruction &instruction : llvm::instructions(*function))
        if (isChoice(instruction))
          places.push_back(encode(placeOfChoice(instruction)));
  return places;
}

} // namespace looptune
