#pragma once

#include "passes/catalog.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// What an instrumented module calls and sets.
namespace trace_symbols {
/// void(const char *address, uint64_t size, uint32_t alignment)
constexpr const char *load = "looptune.trace.load";
constexpr const char *store = "looptune.trace.store";
/// void(const char *address, uint64_t size, uint32_t elementBytes, uint32_t store), beside each store of
/// floating-point values, with a number that no other has
constexpr const char *storeReal = "looptune.trace.store_real";
/// void(const char *address), in each iteration, of an access that is under a condition. Vector code masks
/// it, and is some 30 times slower if its page has no memory.
constexpr const char *pass = "looptune.trace.pass";
/// void(uint32_t loop)
constexpr const char *enter = "looptune.trace.enter";
constexpr const char *iterate = "looptune.trace.iterate";
/// void(uint32_t loop, uint32_t ranBody): the last visit of a loop's header may have been its test alone.
constexpr const char *leave = "looptune.trace.leave";
/// bool, set by an operation whose result the language leaves undefined.
constexpr const char *undefined = "looptune.trace.undefined";
} // namespace trace_symbols

/// The passes to run first. They put locals in registers and inline, but neither move nor merge accesses, so
/// that the trace is the source's.
constexpr const char *passesBeforeTrace = "function(lower-expect,sroa),always-inline,cgscc(inline,function("
                                          "sroa)),function(loop-simplify),globaldce";

/// Reports loops by the numbers in `ids`; others pass unseen. Memory that has no shapes needs `typedStores`.
void instrumentForTrace(llvm::Module &module, const std::map<LoopKey, unsigned> &ids,
                        bool typedStores = false);

/// Calls a void function, which is declared if it is new.
void callHook(llvm::IRBuilder<> &ir, const char *name, llvm::ArrayRef<llvm::Value *> arguments);

/// What a load, a store or a bulk operation touches, with the size as an i64.
using AccessVisitor =
    llvm::function_ref<void(llvm::Value *address, llvm::Value *size, bool stores, llvm::MaybeAlign)>;
void forEachAccess(llvm::IRBuilder<> &ir, llvm::Instruction &instruction, AccessVisitor visit);

} // namespace looptune
