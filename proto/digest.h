#pragma once

#include <string>
#include <string_view>

namespace looptune {

/// In hex.
std::string sha256(std::string_view bytes);

} // namespace looptune
