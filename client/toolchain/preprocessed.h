// A compiler's preprocessed output, in which line markers say where each line comes from.
#pragma once

#include "passes/formats/handed_code.h"
#include "support/strings.h"

#include <filesystem>
#include <map>

namespace looptune {

struct Macro {
  /// All that it is defined as, one after another.
  std::string definitions;
  bool isFromSystem = false;
};
using Macros = std::map<std::string, Macro, std::less<>>;

struct Preprocessed {
  std::string text;
  /// Where the compiler ran.
  std::filesystem::path directory;

  /// The output must have been made with -dD.
  [[nodiscard]] Macros macros() const;

  // Each of the rest returns why the file must stay with its compiler, or an empty string.

  /// Looks for the pragmas by which GCC changes what code means, and which clang ignores.
  [[nodiscard]] std::string obstacleInPragmas() const;
  /// Looks for a function of clang's that this compiler reads otherwise, through a macro or a conditional.
  [[nodiscard]] std::string differenceInSource(const HandedCode &code, const Macros &own,
                                               const Macros &clangs) const;
  /// Gives the entries these attributes, and lets the address of each shared static escape. The compiler then
  /// keeps them all as they are written, and assumes nothing of what happens to them.
  std::string keepWhole(const HandedCode &code, const Words &attributes, bool cxx);
};

} // namespace looptune
