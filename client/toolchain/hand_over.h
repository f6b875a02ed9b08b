// A build keeps its own compiler, and the tuned functions of a few files are *handed over* to looptune's
// clang, which can apply hints. This says how clang compiles such a file, and splice.h takes the functions
// from it.
#pragma once

#include "client/toolchain/compilation.h"

namespace looptune {

/// A compiler's family and version, as in "gcc 12.2.0" or "clang 14.0.6". For any other family it is the
/// file's name. Throws CommandError if it cannot be run.
std::string identifyCompiler(const std::filesystem::path &compiler);
/// Whether a compiler of this identity can load the plugin.
bool takesHints(const std::string &identity);
bool isGcc(const std::string &identity);
/// The clang that files are handed to. It may not be installed.
std::string receivingCompiler();

struct HandOver {
  /// Why the file must stay with its compiler; empty if the flags allow a hand-over.
  std::string obstacle;
  Compilation compilation;
};
/// Gives clang the flags that come closest to the build's own, and to its compiler's defaults.
HandOver translate(const Compilation &own, const std::string &identity);

/// The line of a tool's first error, or its first line.
std::string firstErrorIn(const std::string &errors);
/// The reason for a file that clang did not compile, from its messages.
std::string describeRejection(const std::string &errors);
/// Why clang's object of the whole file cannot take the place of the other compiler's, in the copy of a
/// program that looptune samples; empty if it can.
std::string obstacleToMixing(const std::filesystem::path &handed, const std::filesystem::path &own,
                             const std::string &identity);

} // namespace looptune
