#pragma once

#include "passes/hint/listing.h"

#include <optional>

namespace llvm {
class Loop;
class LoopInfo;
class ScalarEvolution;
} // namespace llvm

namespace looptune {

struct ChosenSite {
  llvm::Loop *nest = nullptr;
  /// The index of the site around it.
  std::optional<std::size_t> parent;
};

/// The nests of one function to lift, outer before inner. Each is as small as serves its hot loops, since a
/// gain shows best in a small kernel; but it takes in the next loop out, which might be unrolled and jammed.
std::vector<ChosenSite> chooseSites(const llvm::LoopInfo &loops, llvm::ScalarEvolution &evolution,
                                    const std::vector<Mark> &hot, std::map<Mark, std::string> &unlifted);

/// The loops directly inside one, bar those that run a few times by a constant count.
std::vector<llvm::Loop *> longChildren(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

} // namespace looptune
