#pragma once

#include "client/toolchain/compilation.h"
#include "looptune/v1/service.pb.h"

namespace looptune {

/// A file as the user's compiler sees it.
struct CompiledFile {
  /// Throws CommandError with the compiler's own message. `links` are sources, objects and static libraries.
  static CompiledFile make(const Compilation &compilation, const Words &links = {});

  Compilation compilation;
  /// The file's bytes, and when they were read.
  std::filesystem::file_time_type readAt = std::filesystem::file_time_type::clock::now();
  std::string bytes;
  /// The compiler's `-cc1` command.
  Words frontend;
  v1::Kernel kernel;

private:
  void compileRust();
  void compileWithClang();
  bool compile();
  void link(const Words &links);
};

/// Reads the typed options off a `-cc1` command. Flags that change code and are not modelled go to `notes`.
v1::CompileOptions optionsOf(const Words &frontend, Words &notes);
v1::CompileOptions optionsOf(const Compilation &compilation, Words &notes);

/// The flags, such as -mavx2 and -mno-avx512f, that say what -march=native finds this machine to have and to
/// lack.
Words nativeFeatureFlags();

/// The compiler, the flags and their origin, for a report.
v1::Compilation encode(const Compilation &compilation);

} // namespace looptune
