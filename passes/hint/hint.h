#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace looptune {

struct HintNode;

/// A tree that converts to and from loop metadata. Each top-level node is one property of the loop, usually
/// a tuple that starts with its key. The empty hint leaves the loop to LLVM.
using Hint = std::vector<HintNode>;

struct HintNode {
  std::variant<std::string, std::int64_t, bool, Hint> value;

  template <typename T>
  [[nodiscard]] const T *as() const {
    return std::get_if<T>(&value);
  }
  /// The string that names a property: the node itself, or a tuple's first element. Otherwise empty.
  [[nodiscard]] std::string_view key() const {
    const auto *tuple = as<Hint>();
    const auto *text = (tuple && !tuple->empty() ? tuple->front() : *this).as<std::string>();
    return text ? std::string_view(*text) : std::string_view();
  }

  bool operator==(const HintNode &other) const { return value == other.value; }
};

/// Every reader of hints refuses deeper trees, so the recursive walks are bounded.
constexpr int maxHintDepth = 16;

struct HintError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

} // namespace looptune
