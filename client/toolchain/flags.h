// A compiler's command line. Clang's own table of options says which words belong together, and the table in
// flags.cpp says what each option means to looptune.
#pragma once

#include "support/strings.h"

#include <clang/Options/Options.h>

namespace looptune {

namespace option = clang::options;

enum Trait : std::uint16_t {
  /// It names or makes a file beside the code, which a compile of looptune's own must not touch.
  WritesFile = 1 << 0,
  WritesDepfile = 1 << 1,
  /// It says what kind of output to make, which looptune's own compiles choose for themselves.
  ChoosesOutput = 1 << 2,
  SkipsLink = 1 << 3,
  MakesNoCode = 1 << 4,
  /// It would hide the true paths in debug information.
  HidesPaths = 1 << 5,
  /// The link of a copy leaves it out: it strips line tables, writes a user's file, or concerns only sources.
  NotInCopy = 1 << 6,
  /// The next word for the linker is its value.
  TakesLinkerWord = 1 << 7,
  NamesCpu = 1 << 8,
  /// It changes code in a way that the worker does not reproduce.
  Unmodelled = 1 << 9,
  /// It only steers another compiler's optimiser or diagnostics, and is dropped when a file is handed to
  /// clang.
  NotForClang = 1 << 10,
  /// It is known to mean the same to GCC and to clang. A file is handed over only if each of its flags has
  /// this
  /// trait or the last.
  MeansTheSame = 1 << 11,
  /// It is an exception in a group that has one of those two traits.
  KeepsCompiler = 1 << 12
};

/// An option with its values, or an input.
struct Argument {
  /// The index of its first word, and the number of its words.
  std::size_t at = 0;
  std::size_t count = 1;
  /// The option's id, which is the same for all its spellings.
  option::ID id = option::OPT_UNKNOWN;
  Words values;

  /// Whether it is one of these options, or in one of these groups.
  [[nodiscard]] bool is(std::initializer_list<option::ID> ids) const;
  /// Whether it has any of these Traits.
  [[nodiscard]] bool has(unsigned traits) const;
  /// Its first value, or an empty string if it has none.
  [[nodiscard]] std::string value() const { return values.empty() ? "" : values[0]; }
};

/// Parses the words from `first` on. A `frontend` command is one with -cc1 or -fc1, which the driver runs.
std::vector<Argument> parseArguments(const Words &words, std::size_t first, bool frontend = false);

/// The last of these options, which is the one that counts. Its id is OPT_UNKNOWN if there is none.
Argument lastOf(const Words &words, std::initializer_list<option::ID> ids);

/// What follows -O in an option of that group, as in "2" or "s". -Ofast gives "3". It is "0" for any other
/// option.
std::string levelOf(const Argument &argument);

/// The index of the compiler in a command that may start with other launchers, as `env X=1 ccache clang`
/// does. It is the size if there is none.
std::size_t findCompiler(const Words &words);

} // namespace looptune
