#pragma once

#include <string>

namespace looptune {

/// After a procedure's name, it names the function that holds one of its assignments of array sections.
constexpr const char *sectionMark = ".section";

/// A function's qualified name, without parameters.
std::string sourceName(const std::string &symbol);

/// The symbol demangled, with the types of its parameters if it has those.
std::string readableSymbol(const std::string &symbol);

} // namespace looptune
