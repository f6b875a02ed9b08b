#pragma once

#include <string>

namespace looptune {

/// A function's qualified name, without parameters.
std::string sourceName(const std::string &symbol);

} // namespace looptune
