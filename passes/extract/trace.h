#pragma once

#include "passes/ir/catalog.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// What an instrumented module calls and sets.
namespace trace_symbols {
/// void(const char *address, uint64_t size, uint32_t alignment)
constexpr const char *load = "looptune.trace.load";
constexpr const char *store = "looptune.trace.store";
/// void(const char *address, uint64_t size, uint32_t elementBytes, uint32_t store) is also called for each
/// floating-point store. `store` is a number unique to that instruction.
constexpr const char *storeReal = "looptune.trace.store_real";
/// void(const char *address) is called in every iteration for a conditional access. Vector code masks such an
/// access, and is some 30 times slower if its page is not backed by memory.
constexpr const char *pass = "looptune.trace.pass";
/// void(uint32_t loop)
constexpr const char *enter = "looptune.trace.enter";
constexpr const char *iterate = "looptune.trace.iterate";
/// void(uint32_t loop, uint32_t ranBody): the last visit of a loop's header may have been its test alone.
constexpr const char *leave = "looptune.trace.leave";
/// void(uint32_t loop, uint32_t slot, int64_t value) is called only by code that observes guards.
constexpr const char *tally = "looptune.trace.tally";
/// A bool that is set by an operation whose result the language leaves undefined.
constexpr const char *undefined = "looptune.trace.undefined";
} // namespace trace_symbols

/// The passes to run first. They put locals in registers and inline, but neither move nor merge accesses, so
/// that the trace is the source's.
constexpr const char *passesBeforeTrace = "function(lower-expect,sroa),always-inline,cgscc(inline,function("
                                          "sroa)),function(loop-simplify),globaldce";

/// Adds the hooks. Only the loops in `ids` are reported, by their numbers there. `typedStores` adds
/// storeReal, which is needed for memory whose types no Shape describes.
void instrumentForTrace(llvm::Module &module, const std::map<LoopKey, unsigned> &ids,
                        bool typedStores = false);

/// Emits a call of a void function, and declares the function if necessary.
void callHook(llvm::IRBuilder<> &ir, const char *name, llvm::ArrayRef<llvm::Value *> arguments);

/// Receives each range that a load, a store or a memory intrinsic touches. The size is an i64.
using AccessVisitor =
    llvm::function_ref<void(llvm::Value *address, llvm::Value *size, bool stores, llvm::MaybeAlign)>;
void forEachAccess(llvm::IRBuilder<> &ir, llvm::Instruction &instruction, AccessVisitor visit);

} // namespace looptune
