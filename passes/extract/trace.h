#pragma once

#include "passes/extract/alias_classes.h"
#include "passes/extract/branches.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// What an instrumented module calls and sets.
namespace trace_symbols {
/// void(const char *address, uint64_t size, uint32_t alignment, uint32_t aliasClass)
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
/// A bool that is set by an access past either end of a global.
constexpr const char *overrun = "looptune.trace.overrun";
/// A pointer to one byte for each Branch.
constexpr const char *taken = "looptune.trace.taken";
/// void(const char *pointer) is called where the code compares a pointer with null.
constexpr const char *nullTest = "looptune.trace.null_test";
/// void(uint32_t scope) is called where a scope of AliasClass begins.
constexpr const char *scope = "looptune.trace.scope";
/// void(char *address, uint64_t size, uint32_t isSet) names a local or a global.
constexpr const char *object = "looptune.trace.object";
/// A byte, which is the value of variables that were never set.
constexpr const char *junk = "looptune.trace.junk";
} // namespace trace_symbols

/// The passes to run first. They put locals in registers and inline, but neither move nor merge accesses, so
/// that the trace is the source's.
constexpr const char *passesBeforeTrace = "function(lower-expect,sroa),always-inline,cgscc(inline,function("
                                          "sroa)),function(loop-simplify),globaldce";

/// What the numbers mean that the hooks get.
struct Probes {
  std::vector<Branch> branches;
  std::vector<AliasClass> aliasClasses;
};

/// Adds the hooks. Only the loops in `ids` are reported, by their numbers there. Code for `recorded` memory
/// also calls storeReal, since no Shape describes its types, and does not name its objects.
Probes instrumentForTrace(llvm::Module &module, const std::map<LoopKey, unsigned> &ids,
                          bool recorded = false);

/// Emits a call of a void function, and declares the function if necessary.
void callHook(llvm::IRBuilder<> &ir, const char *name, llvm::ArrayRef<llvm::Value *> arguments);

/// Receives each range that a load, a store or a memory intrinsic touches. The size is an i64.
using AccessVisitor =
    llvm::function_ref<void(llvm::Value *address, llvm::Value *size, bool stores, llvm::MaybeAlign)>;
void forEachAccess(llvm::IRBuilder<> &ir, llvm::Instruction &instruction, AccessVisitor visit);

} // namespace looptune
