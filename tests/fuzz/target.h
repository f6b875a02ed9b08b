#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace looptune {

/// Each target defines it. An exception that it lets out is a finding.
void fuzz(std::string_view bytes);

inline void expect(bool holds) {
  if (!holds)
    std::abort();
}

} // namespace looptune

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  looptune::fuzz({reinterpret_cast<const char *>(data), size});
  return 0;
}
