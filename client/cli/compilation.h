#pragma once

#include "client/cli/process.h"

#include <optional>

namespace looptune {

/// clang-22, or flang-22 for Fortran.
const char *defaultCompiler(const std::filesystem::path &source);

/// How the user's build compiles one file.
struct Compilation {
  struct Choices {
    /// Those after `--`.
    std::optional<Words> flags;
    /// The folder of a compile_commands.json, or the file itself.
    std::filesystem::path database;
    std::string compiler;
    /// Those of the default flags that name the CPU.
    Words cpuFlags{"-march=native"};
  };

  /// Throws CommandError.
  Compilation(const std::filesystem::path &source, const Choices &choices);
  /// As `command`, which starts with the compiler, does it in `directory`.
  Compilation(const std::filesystem::path &source, const Words &command, std::filesystem::path directory);

  std::filesystem::path file;
  std::filesystem::path directory;
  std::string compiler;
  /// Without the input, the outputs and the options that only write files.
  Words flags;
  std::string origin;
  Words notes;

  /// The compiler, the flags, `more`, and a source file.
  [[nodiscard]] Words command(const Words &more, const std::filesystem::path &source) const;

private:
  bool readDatabase(const std::filesystem::path &database);
};

bool isIr(const std::filesystem::path &file);
bool isFortran(const std::filesystem::path &file);

bool startsWithAny(std::string_view word, std::initializer_list<std::string_view> prefixes);
bool isAny(const std::string &word, std::initializer_list<std::string_view> words);

/// Splits as a POSIX shell would, with no expansion.
Words splitCommand(std::string_view command);

} // namespace looptune
