#pragma once

#include <llvm/Support/Error.h>

#include <memory>
#include <vector>

namespace llvm {
class Module;
}

namespace looptune {

/// Runs one call of the nest at an index, as a recording::Nest does.
using Replayer = void(std::uint32_t nest, const char *frame, std::uint64_t limit, char *results);
constexpr const char *replayerSymbol = "looptune.replay";

/// Makes a lifted nest heed its limit.
llvm::Error shorten(llvm::Module &lifted);

/// One module with all the nests, and a Replayer for its entry.
llvm::Expected<std::unique_ptr<llvm::Module>> joinNests(std::vector<std::unique_ptr<llvm::Module>> nests);

} // namespace looptune
