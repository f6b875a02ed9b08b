#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace looptune {

/// For a template or an inline function of a system header: the calls in the user's code that lead to it, in
/// the order of their lines. Only callers for which `counts` holds are followed. The module must be
/// unoptimised.
std::vector<UserCall> userCallsOf(const llvm::Function &function,
                                  llvm::function_ref<bool(const llvm::Function &)> counts = {});

} // namespace looptune
