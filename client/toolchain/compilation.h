#pragma once

#include "support/process.h"

#include <optional>

namespace looptune {

/// The clang of looptune's LLVM, or its flang for Fortran.
const char *defaultCompiler(const std::filesystem::path &source);

/// How the user's build compiles one file.
struct Compilation {
  struct Choices {
    /// The flags after `--` on the command line.
    std::optional<Words> flags;
    /// The folder of a compile_commands.json, or the file itself.
    std::filesystem::path database;
    std::string compiler;
    /// The part of the default flags that names the CPU.
    Words cpuFlags{"-march=native"};
  };

  /// The flags come from `choices`, a compile_commands.json or the defaults. Throws CommandError.
  static Compilation find(const std::filesystem::path &source, const Choices &choices);
  /// Takes the flags from a command that was run in `directory` and that starts with the compiler.
  static Compilation of(const std::filesystem::path &source, const Words &command,
                        const std::filesystem::path &directory);

  std::filesystem::path file;
  std::filesystem::path directory;
  std::string compiler;
  /// The flags, less the input, the outputs and the options that only write files.
  Words flags;
  std::string origin;
  Words notes;
  /// For rustc, the other words of the command, which say what the crate is, and the NAME=VALUE settings that
  /// it reads.
  Words crateFlags;
  Words environment;

  /// Whether the flags take the CPU from the machine that compiles.
  [[nodiscard]] bool isNative() const;
  /// Its level of optimisation, as in "-O2".
  [[nodiscard]] std::string level() const;
  /// Makes `native` stand for this CPU, with these flags for its features.
  void aimAt(const std::string &cpu, const Words &features = {});

  /// Makes a command of the compiler, the flags, `more`, and a source file.
  [[nodiscard]] Words command(const Words &more, const std::filesystem::path &source) const;
  /// Starts that command on `file`, in `directory`.
  [[nodiscard]] Process start(const Words &more) const {
    return Process::start({command(more, file), directory});
  }

private:
  void choose(const Choices &choices);
  bool readDatabase(const std::filesystem::path &database);
};

bool isIr(const std::filesystem::path &file);
bool isFortran(const std::filesystem::path &file);
bool isRust(const std::filesystem::path &file);
/// Whether it is of a crate that cargo has fetched, whose folder differs between machines and versions.
bool isDependency(const Compilation &compilation);
/// How a lock in the folder `root` names the file.
std::string nameInLock(const Compilation &compilation, const std::filesystem::path &root);

/// The target of a rule as a compiler writes it for make, and then the files that it depends on.
Words wordsOfMakeRule(const std::string &rule);

} // namespace looptune
