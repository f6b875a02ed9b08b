#pragma once

#include "passes/formats/listing.h"
#include "passes/formats/recording.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

struct ChosenSite {
  llvm::Loop *nest = nullptr;
  /// The index of the enclosing site.
  std::optional<std::size_t> parent;
  recording::Outermost outermost = recording::Outermost::Plain;
};

/// Chooses a function's nests to lift, outer before inner. A gain shows best in a small kernel, so each is
/// the smallest that holds its hot loops, plus the loops around them that a nest hint could change.
std::vector<ChosenSite> chooseSites(const llvm::LoopInfo &loops, llvm::ScalarEvolution &evolution,
                                    const std::vector<Mark> &hot, std::map<Mark, std::string> &unlifted);

/// The direct subloops of `loop`, except those with a small constant trip count.
std::vector<llvm::Loop *> longChildren(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

} // namespace looptune
