// Makes the object of a file that is handed over. Only the tuned functions come from clang:
//
//   1. Clang compiles the file, and the plugin drops all but those functions (passes/plugin/handed_part.h).
//   2. The build's own compiler compiles the whole file to assembly, and is told to assume nothing about
//   them.
//   3. Each of them there gets a jump to clang's version, which it takes unless floating-point traps are on.
//   4. The two objects are compared, and then joined by `ld -r`.
//
// The launcher and the copies that looptune races both come here, so the code timed is the code shipped.
#pragma once

#include "client/toolchain/compilation.h"
#include "support/command_error.h"

namespace looptune {

/// Its message says why a file must stay with its compiler.
class HandOverRefused : public CommandError {
public:
  using CommandError::CommandError;
};

struct Splice {
  Compilation own;
  /// That of its compiler, as identifyCompiler gives it.
  std::string identity;
  /// The source as the build spells it, and the build's flags that rename paths in the object.
  std::string source;
  Words pathFlags;
  /// The plugin's options, which name the lock.
  Words options;
};

/// Returns false, and makes no object, if no entry of the lock applies. `notes` gets what the plugin said.
/// Its temporary files lie beside `object`. Throws HandOverRefused, or CommandError if a tool cannot be run.
bool makeSpliced(const Splice &splice, const std::filesystem::path &object, std::string &notes);

} // namespace looptune
