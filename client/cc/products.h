// The launcher keeps a digest of each file that it saw a command make. The command's note alone cannot tell
// whether the file has been rebuilt in another way since.
#pragma once

#include "client/toolchain/compiler_command.h"
#include "passes/formats/evidence.h"

namespace looptune {

/// Saves a digest of each of the command's outputs. Throws std::exception.
void noteProducts(const std::filesystem::path &state, const CompilerCommand &command);

/// Whether the file exists and differs from what the launcher last saw a command make.
bool isRemade(const std::vector<std::filesystem::path> &states, const std::filesystem::path &file);

/// What the plugin left in an object, an archive or a linked binary. Nothing if the file cannot tell: it does
/// not exist, or was stripped of its `.comment` section.
std::optional<BuildEvidence> evidenceIn(const std::filesystem::path &file);
/// Whether the plugin applied a lock to some code in the file.
bool hasHints(const std::filesystem::path &file);
/// Whether the text is anywhere in the file.
bool mentions(const std::filesystem::path &file, std::string_view text);

/// The files that a link names, or finds in its own -L folders.
std::vector<std::filesystem::path> inputsOf(const CompilerCommand &link);
/// Whether the output of a link has a hint in it, or some shared library that it needs has. Notes the answer,
/// for links that need this output.
bool linksHints(const std::filesystem::path &state, const CompilerCommand &link);

} // namespace looptune
