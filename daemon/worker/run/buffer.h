#pragma once

#include "daemon/worker/run/recipe.h"

#include <algorithm>
#include <limits>

namespace looptune {

class Input;

constexpr std::int64_t pageBytes = 4096;

/// Offsets from a buffer's base, the end excluded.
struct Extent {
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] std::int64_t size() const { return empty() ? 0 : end - begin; }
  [[nodiscard]] bool overlaps(const Extent &other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] Extent with(const Extent &other) const {
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  bool operator==(const Extent &) const = default;
};

/// One object of an input: what a pointer points to, a global, the arguments, or the result.
struct Buffer {
  enum class Role : std::uint8_t { Frame, Result, Target, Global };

  Role role = Role::Target;
  Input *owner = nullptr;
  const Buffer *parent = nullptr;
  /// Of one element. Its path is the buffer's name.
  const Recipe::Plan *plan = nullptr;
  char *base = nullptr;
  /// Tells the buffer's values from those of any other, and names it across inputs.
  std::uint64_t identity = 0;
  /// One of many with the same name, as the rows of a `float **` are.
  bool repeated = false;
  /// A page was denied it, by a limit on mappings or on address space.
  bool starved = false;
  /// False for a global that has values of its own.
  bool madeUp = true;

  /// The contents before the call, a page at a time, by offset.
  std::map<std::int64_t, std::string> pages;
  /// Where the pointer at each offset points.
  std::map<std::int64_t, char *> targets;
  /// What a traced run did.
  Extent loaded;
  Extent stored;
  /// The offsets that it loaded from in the first element, if that is a struct.
  std::vector<bool> loadedFields;

  [[nodiscard]] const std::string &name() const { return plan->path; }
  [[nodiscard]] Extent touched() const { return loaded.with(stored); }
  [[nodiscard]] bool underGlobal() const { return role == Role::Global || (parent && parent->underGlobal()); }
  /// The number or pointer at `offset` and its path, as `points[3].x`. Null for padding.
  const Shape *leafAt(std::int64_t offset, std::string &path) const;
};

/// Address space for buffers, a gigabyte each or 16 MiB for a repeated one. Only what is touched gets memory.
namespace arena {

/// Linux maps nothing from 47 to 80 TiB unasked, in any of its layouts, and nor do the sanitisers.
constexpr std::uintptr_t start = std::uintptr_t{48} << 40;

/// Returns a page boundary with room on both sides. Null if there is no room left.
char *claim(Buffer &buffer);
/// Gives memory to a page of some buffer's room.
bool map(char *page);
void release(const Buffer &buffer);
/// The buffer whose room holds `address`, or null.
Buffer *find(const char *address);

} // namespace arena

} // namespace looptune
