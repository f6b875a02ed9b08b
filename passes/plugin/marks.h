// A marked build has the code of an ordinary one, and line tables that name loops instead of lines. An
// address then leads to its loops through any inlining, also where one line holds several, or a loop is
// unrolled away.
#pragma once

#include "passes/hint/listing.h"
#include "passes/plugin/target.h"
#include "passes/remarks.h"

namespace looptune {

/// Lists the loops of an unoptimised module that has line tables, and marks them. A loop's key is its mark.
std::vector<ListedLoop> markLoops(llvm::Module &module, const std::string &file, const BuildTarget &target);

/// Gives each instruction that the optimiser left without a line that of its neighbour.
void spreadMarks(llvm::Module &module);

void noteEffects(const Remarks &remarks, std::vector<ListedLoop> &loops);

} // namespace looptune
