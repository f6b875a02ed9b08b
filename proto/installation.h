// looptune's executables lie in one folder, and its libraries in `lib` beside that.
#pragma once

#include <filesystem>

namespace looptune {

std::filesystem::path siblingExecutable(std::string_view name);
std::filesystem::path libraryFile(std::string_view name);

/// As its maker names it, with family and model.
std::string cpuModel();

} // namespace looptune
