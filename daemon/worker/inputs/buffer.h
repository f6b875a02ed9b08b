#pragma once

#include "daemon/worker/inputs/recipe.h"

#include <algorithm>
#include <limits>

namespace looptune {

class Input;

constexpr std::int64_t pageBytes = 4096;

/// A half-open range of offsets from a buffer's base.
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
  /// The plan of one element. Its path is the buffer's name.
  const Recipe::Plan *plan = nullptr;
  char *base = nullptr;
  /// Seeds the buffer's values, and identifies the same buffer across inputs.
  std::uint64_t identity = 0;
  /// Whether it is one of many with the same name, as the rows of a `float **` are.
  bool repeated = false;
  /// Whether a page could not be mapped, because of a limit on mappings or on address space.
  bool mappingFailed = false;
  /// False for a global that has values of its own.
  bool madeUp = true;

  /// The contents before the call, a page at a time, by offset.
  std::map<std::int64_t, std::string> pages;
  /// Where the pointer at each offset points.
  std::map<std::int64_t, char *> targets;
  /// The ranges that a traced call loaded and stored.
  Extent loaded;
  Extent stored;
  /// The offsets that it loaded from in the first element, if that is a struct.
  std::vector<bool> loadedFields;
  /// Whether it compared the pointer to the buffer with null.
  bool testedForNull = false;

  [[nodiscard]] const std::string &name() const { return plan->path; }
  [[nodiscard]] Extent touched() const { return loaded.with(stored); }
  [[nodiscard]] bool underGlobal() const { return role == Role::Global || (parent && parent->underGlobal()); }
  /// Returns the number or pointer at `offset`, or null for padding. Sets `path`, as in `points[3].x`.
  const Shape *leafAt(std::int64_t offset, std::string &path) const;
};

/// Gives each buffer 1 GiB of address space, or 16 MiB if it is repeated. Only touched pages are mapped.
namespace arena {

/// Neither Linux, in any of its layouts, nor the sanitisers map anything from 47 to 80 TiB by default.
constexpr std::uintptr_t start = std::uintptr_t{48} << 40;

/// Returns a page-aligned address with space on both sides, or null if no slot is free.
char *claim(Buffer &buffer);
/// Maps one page in a buffer's slot.
bool map(char *page);
void release(const Buffer &buffer);
/// Returns the buffer whose slot contains `address`, or null.
Buffer *find(const char *address);

} // namespace arena

} // namespace looptune
