// looptune's executables lie in one folder, and its libraries in `lib` beside that.
#pragma once

#include <filesystem>

namespace looptune {

std::filesystem::path siblingExecutable(std::string_view name);
std::filesystem::path libraryFile(std::string_view name);

/// The path of one of LLVM's programs.
std::string llvmTool(const char *name);

/// The CPU's brand name, with its family and model numbers.
std::string cpuModel();

std::string hostName();

} // namespace looptune
