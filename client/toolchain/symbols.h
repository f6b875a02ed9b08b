#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace looptune {

struct Symbol {
  std::string name;
  /// As `nm` gives it: T for code, U for undefined, W for weak, and so on. Lower case is for a local one.
  char kind = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool isFunction() const { return kind == 'T' || kind == 't' || kind == 'W'; }
  [[nodiscard]] bool isDefined() const { return kind != 'U' && kind != 'w' && kind != 'v'; }
  [[nodiscard]] bool isGlobal() const {
    return (kind >= 'A' && kind <= 'Z') || kind == 'u' || kind == 'i' || !isDefined();
  }
};

/// The symbols of an object or a linked binary, or only its `dynamic` ones. Throws CommandError.
std::vector<Symbol> symbolsOf(const std::filesystem::path &file, bool dynamic = false);

} // namespace looptune
