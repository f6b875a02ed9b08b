// The launcher notes each command of a build, so that looptune can build copies of the program by itself.
#pragma once

#include "client/toolchain/compiler_command.h"

namespace looptune {

/// The name of the state folder, which holds all that looptune keeps of a build. It lies where compilers run.
constexpr const char *stateName = ".looptune";

/// Creates a state folder that only the user can open and that git ignores. An existing folder under another
/// name is the user's, and only gets what is missing. Throws std::exception.
void createState(const std::filesystem::path &state);

/// Saves the command, replacing any earlier one with the same output. Throws std::exception.
void noteCommand(const std::filesystem::path &state, const CompilerCommand &command);

/// The state folders at or below `folder`, the shallowest first.
std::vector<std::filesystem::path> findStates(const std::filesystem::path &folder);

/// The state folder that a path lies in, if any.
std::optional<std::filesystem::path> stateAround(std::filesystem::path path);

/// The commands noted in some state folders, the latest first. If a checkout was copied or moved, they get
/// the paths of its present place.
std::vector<CompilerCommand> notedCommands(const std::vector<std::filesystem::path> &states);

} // namespace looptune
