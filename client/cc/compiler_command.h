#pragma once

#include "client/cli/process.h"

#include <set>

namespace looptune {

/// A call of a compiler driver, read just far enough to tell what it makes of what.
struct CompilerCommand {
  enum class Kind : std::uint8_t { Compile, Link, Other };

  /// `typed` starts with the compiler. Its response files are read now, since a build deletes them. Each
  /// word for the linker gets an -Xlinker of its own.
  CompilerCommand(const Words &typed, std::filesystem::path directory);

  std::filesystem::path directory;
  Words words;
  Kind kind = Kind::Link;
  /// Indices into `words`: the C, C++ and Fortran files, and all else that is to be compiled or linked.
  std::vector<std::size_t> sources;
  std::vector<std::size_t> otherInputs;

  /// Absolute. When compiling, that of the source at this index.
  [[nodiscard]] std::filesystem::path output(std::size_t source = 0) const;
  [[nodiscard]] std::set<std::filesystem::path> outputs() const;
  /// The file that one of the other inputs names. For -lNAME, what the linker will find in the -L folders.
  [[nodiscard]] std::filesystem::path fileOf(std::size_t input) const;
  [[nodiscard]] bool compilesFortran() const;
  /// "thin", "full" or empty.
  [[nodiscard]] std::string lto() const;
  /// Whether it links with LTO, and with a linker that can load a pass plugin.
  [[nodiscard]] bool canLoadPluginAtLink() const;

private:
  /// What -o gave.
  std::string named_;
};

std::filesystem::path pluginFile();
/// What makes clang or flang load the plugin, and gives it `options`, each as `lock=FILE`.
Words pluginFlags(const Words &options, bool fortran);
Words pluginLinkFlags();

} // namespace looptune
