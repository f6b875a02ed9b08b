// What the plugin kept of a file that is handed over, for the code that joins it to the other compiler's.
// Both come from one build, so this format is not part of the public contract.
#pragma once

#include <string>
#include <vector>

namespace looptune {

/// These end the symbols by which the two compilers' parts of one file refer to each other.
constexpr const char *entrySuffix = ".looptune.clang";
constexpr const char *staticSuffix = ".looptune.static";

/// The attribute that marks functions from a compiler which raises no floating-point exception ahead of time.
constexpr const char *trappingAttribute = "looptune-trapping-math";

struct HandedCode {
  struct Function {
    std::string symbol;
    /// The identifier that its definition has, on the first line.
    std::string name;
    std::string file;
    unsigned firstLine = 0;
    unsigned lastLine = 0;
    /// Whether the other compiler's code calls it. Clang's object defines it with `entrySuffix`.
    bool isEntry = false;
  };
  /// A static function or variable that stays with the other compiler. Clang's object refers to it with
  /// `staticSuffix`.
  struct Static {
    std::string symbol;
    /// How code at the end of the file can name it.
    std::string name;
  };

  /// Why nothing may be taken from clang's object; empty if it may.
  std::string obstacle;
  std::vector<Function> functions;
  std::vector<Static> statics;
};

std::string encodeHandedCode(const HandedCode &code);
/// Throws std::exception.
HandedCode decodeHandedCode(std::string_view bytes);

} // namespace looptune
