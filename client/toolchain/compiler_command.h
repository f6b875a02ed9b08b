#pragma once

#include "client/toolchain/compilation.h"

#include <set>

namespace looptune {

/// A call of a compiler driver, read just far enough to tell what it makes of what.
struct CompilerCommand {
  enum class Kind : std::uint8_t { Compile, Link, Other };

  /// `typed` starts with the compiler. Its response files are read now, since a build deletes them. Each
  /// word for the linker gets an -Xlinker of its own.
  static CompilerCommand parse(const Words &typed, const std::filesystem::path &directory);

  std::filesystem::path directory;
  Words words;
  Kind kind = Kind::Link;
  /// Indices into `words`: the C, C++ and Fortran files, and all else that is to be compiled or linked.
  std::vector<std::size_t> sources;
  std::vector<std::size_t> otherInputs;

  /// The absolute path of the output. For a compile, `source` is the source's index in `words`.
  [[nodiscard]] std::filesystem::path output(std::size_t source = 0) const;
  [[nodiscard]] std::set<std::filesystem::path> outputs() const;
  /// The file that one of the other inputs names. For -lNAME, what the linker will find in the -L folders.
  [[nodiscard]] std::filesystem::path fileOf(std::size_t input) const;
  /// How it compiles one of its sources.
  [[nodiscard]] Compilation compilationOf(std::size_t source) const;
  [[nodiscard]] bool compilesFortran() const;
  /// The kind of LTO: "thin", "full", or empty for none.
  [[nodiscard]] std::string lto() const;
  /// Whether it links with LTO, and with a linker that can load a pass plugin.
  [[nodiscard]] bool canLoadPluginAtLink() const;

private:
  void classify();
  /// The launcher has spelled rustc's options as rustc_flags.h does, and notes its link apart.
  void classifyCrate();

  /// The value of -o, if any.
  std::string named_;
};

std::filesystem::path pluginFile();
/// The flags that make clang or flang load the plugin and give it `options`, such as `lock=FILE`.
Words pluginFlags(const Words &options, bool fortran);
Words pluginLinkFlags();

} // namespace looptune
