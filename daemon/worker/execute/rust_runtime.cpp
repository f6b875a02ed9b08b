#include "daemon/worker/execute/rust_runtime.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/inputs/buffer.h"
#include "passes/source/symbols/rust_symbol.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <cstring>
#include <map>

namespace looptune {
namespace {

void *allocate(std::size_t size, std::size_t alignment) {
  static const auto aligned = reinterpret_cast<decltype(&aligned_alloc)>(heap::replacement("aligned_alloc"));
  return aligned(alignment, size);
}

void *allocateZeros(std::size_t size, std::size_t alignment) {
  void *block = allocate(size, alignment);
  return block ? std::memset(block, 0, size) : nullptr;
}

/// A function may drop a Vec that was made up for it.
void release(void *block) {
  static const auto free = reinterpret_cast<decltype(&std::free)>(heap::replacement("free"));
  if (!arena::find(static_cast<char *>(block)))
    free(block);
}

void *reallocate(void *old, std::size_t oldSize, std::size_t alignment, std::size_t size) {
  void *block = allocate(size, alignment);
  if (block) {
    std::memcpy(block, old, std::min(size, oldSize));
    release(old);
  }
  return block;
}

void doNothing() {}

} // namespace

void *rustAllocator(std::string_view symbol) {
  static const std::map<std::string, void *> functions{
      {"__rustc::__rust_alloc", reinterpret_cast<void *>(allocate)},
      {"__rustc::__rust_alloc_zeroed", reinterpret_cast<void *>(allocateZeros)},
      {"__rustc::__rust_dealloc", reinterpret_cast<void *>(release)},
      {"__rustc::__rust_realloc", reinterpret_cast<void *>(reallocate)},
      {"__rustc::__rust_no_alloc_shim_is_unstable_v2", reinterpret_cast<void *>(doNothing)}};
  const auto found = functions.find(rustPath(symbol));
  return found == functions.end() ? nullptr : found->second;
}

bool isRustPanic(std::string_view symbol) {
  const std::string text = rustPath(symbol);
  const llvm::StringRef path = llvm::StringRef(text).ltrim('<');
  return llvm::is_contained({"core", "alloc", "std"}, path.split("::").first) &&
         llvm::any_of(std::array{"panic", "_fail", "capacity_overflow", "handle_error"},
                      [&](const char *word) { return path.contains(word); });
}

} // namespace looptune
