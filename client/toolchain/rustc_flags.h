// Reading rustc's command line, and what clang needs to compile a crate's bitcode as rustc would.
#pragma once

#include "client/toolchain/hand_over.h"

namespace looptune {

bool isRustc(const std::filesystem::path &program);

/// A note of a crate's command has this before each NAME=VALUE that the compile reads.
constexpr std::string_view variableOption = "--env-set=";

/// Reads response files, and spells each option as one word: `-Copt-level=3`, `--emit=link`, `-Lpath`.
Words spellRustcArguments(const Words &typed, const std::filesystem::path &directory);
/// The values of an option such as `-Clto` or `--emit` among such words, in order. A bare one has "yes".
Words rustcValues(const Words &words, std::string_view option);
/// The last of those, or an empty string.
std::string rustcValue(const Words &words, std::string_view option);
/// Whether an option that switches something on, such as `-Clto`, does so.
bool isSwitchedOn(const Words &words, std::string_view option);

/// How a command compiles its crate. It starts with the compiler, and is spelled as above.
Compilation crateOf(const Words &command, const std::filesystem::path &directory);
/// The same for one file and the flags that the user typed, if any.
Compilation crateOfFile(const std::filesystem::path &file, const Compilation::Choices &choices);

bool isForThisMachine(const Compilation &crate);

/// As identifyCompiler: "rustc 1.95.0". If its LLVM is not looptune's, that is named too.
std::string identifyRustc(const std::filesystem::path &compiler);
/// Why a rustc of this identity can hand over no crate; empty if it can.
std::string obstacleInRustc(const std::string &identity);
/// As translate, for the crate's unoptimised bitcode.
HandOver translateCrate(const Compilation &own, const std::string &identity);
/// With these flags, the crate has one unit of code, which rustc leaves as unoptimised bitcode.
Words askForBitcode(Words flags);

} // namespace looptune
