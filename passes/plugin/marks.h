// A marked build has the code of an ordinary one, but its line tables name loops instead of lines. An address
// then maps to its loops through any inlining, even if one line holds several or a loop is unrolled away.
#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/remarks.h"
#include "passes/plugin/target.h"

namespace looptune {

/// Lists the loops of an unoptimised module that has line tables, and marks them. A loop's key is its mark.
std::vector<ListedLoop> markLoops(llvm::Module &module, const std::string &file, const BuildTarget &target);

/// Gives each instruction that the optimiser left without a line the line of its neighbour.
void spreadMarks(llvm::Module &module);

void noteEffects(const llvm::Module &module, const Remarks &remarks, std::vector<ListedLoop> &loops);

} // namespace looptune
