#pragma once

#include "passes/formats/recording.h"
#include "passes/ir/llvm_fwd.h"

#include <llvm/Support/Error.h>

namespace looptune {

/// Runs one call of the nest with the index `nest`. The other parameters are those of recording::Nest.
using Replayer = void(std::uint32_t nest, const char *frame, std::uint64_t limit, char *results);

/// Links all the nests into one module, whose entry is a Replayer.
llvm::Expected<std::unique_ptr<llvm::Module>> joinNests(std::vector<std::unique_ptr<llvm::Module>> nests);

} // namespace looptune
