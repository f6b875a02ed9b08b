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
};

/// The symbols of an object or a linked binary. Throws CommandError.
std::vector<Symbol> symbolsOf(const std::filesystem::path &file);

} // namespace looptune
