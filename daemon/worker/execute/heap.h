// A function that returns memory which it allocates gives another address each time, and leaks when it is
// timed. So once it is seen to, its allocations come from a heap that starts afresh with each call. Until
// then they go to the C library. There is one heap for the process.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace looptune::heap {

/// The replacement for an allocation function of the library, or null for any other name.
void *replacement(std::string_view name);

/// Whether the code has kept memory of the C library's since the last reset.
bool hasLeaked();
void setActive(bool active);
bool isActive();

/// Frees everything. With `wipe`, what is allocated next holds zeros, so that it can be compared.
void reset(bool wipe);
bool contains(const void *address);
/// The blocks that were allocated since the last reset and not freed.
std::vector<std::span<char>> liveBlocks();

} // namespace looptune::heap
