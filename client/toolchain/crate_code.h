// A crate is handed over whole: rustc checks it and writes its unoptimised bitcode, and clang, which has the
// same LLVM and can load the plugin, optimises that.
#pragma once

#include "client/toolchain/compilation.h"

namespace looptune {

/// Whether the file is one of those in which rustc writes a crate's code, be it an object or bitcode.
bool isCodeOfCrate(const std::filesystem::path &file);

/// Joins such files of bitcode into one. Throws CommandError.
void joinBitcode(const Words &files, const std::filesystem::path &joined);

enum class CrateForm : std::uint8_t {
  /// One object with the very code that rustc makes.
  Own,
  /// Unoptimised bitcode, with line tables.
  Bitcode,
  /// The same with all types, and with the functions that only another crate would compile.
  Study
};
/// Compiles a crate again, and writes nothing but `output`. Returns the source files that it read. Throws
/// CommandError with rustc's message.
std::vector<std::filesystem::path> compileCrate(const Compilation &crate, CrateForm form,
                                                const std::filesystem::path &output);

/// The libraries that the crate is compiled against.
std::vector<std::filesystem::path> dependenciesOf(const Compilation &crate);

} // namespace looptune
