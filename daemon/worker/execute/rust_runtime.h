// The bench has no copy of Rust's standard library. A loop needs only its allocator and its panics.
#pragma once

#include <string_view>

namespace looptune {

/// The address of one of the allocator's functions; null for any other symbol.
void *rustAllocator(std::string_view symbol);

/// Whether the symbol is one of the functions with which the library starts a panic.
bool isRustPanic(std::string_view symbol);

} // namespace looptune
