// A question about the machine or its libraries, which a program answers on first use.
#pragma once

#include "passes/transform/region/nest_copy.h"

namespace looptune {

/// Adds the answer to the copy's last stage. `write` fills a function of its own, for any CPU, with code that
/// gives it as a 32-bit integer other than 0. A variable of this name then keeps it.
llvm::Value *askOnce(const NestCopy &copy, const std::string &name, llvm::CallingConv::ID convention,
                     llvm::function_ref<llvm::Value *(llvm::IRBuilder<> &)> write);

} // namespace looptune
