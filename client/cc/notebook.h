// The launcher notes each command of a build, so that looptune can build copies of the program by itself.
#pragma once

#include "client/cc/compiler_command.h"

namespace looptune {

/// The folder, in one where compilers run, that holds all that looptune keeps of a build.
constexpr const char *stateName = ".looptune";

/// Makes it private, and hides it from git. Throws std::exception.
void createState(const std::filesystem::path &state);

/// Replaces what was noted for the same output. Throws std::exception.
void noteCommand(const std::filesystem::path &state, const CompilerCommand &command);

/// The state folders at or below `folder`, the shallowest first.
std::vector<std::filesystem::path> findStates(const std::filesystem::path &folder);

/// The commands noted in some state folders, the latest first.
std::vector<CompilerCommand> notedCommands(const std::vector<std::filesystem::path> &states);

} // namespace looptune
