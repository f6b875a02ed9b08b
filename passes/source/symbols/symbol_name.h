#pragma once

#include <string>

namespace looptune {

/// A function's qualified name, without parameters.
std::string sourceName(const std::string &symbol);

/// The symbol demangled, with the types of its parameters if it has those.
std::string readableSymbol(const std::string &symbol);

} // namespace looptune
