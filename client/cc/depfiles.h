#pragma once

#include "client/toolchain/compiler_command.h"

namespace looptune {

/// Makes the output depend on the lock too, in each depfile that the command has written. A flag for that
/// would keep a compiler cache from sharing objects between checkouts. Throws std::exception.
void addToDepfiles(const CompilerCommand &command, const std::filesystem::path &lock,
                   const std::filesystem::path &state);

/// The same for one depfile, of a compiler that ran in `directory` and was given `source` in this spelling.
void addToDepfile(const std::filesystem::path &file, const std::filesystem::path &lock,
                  const std::filesystem::path &source, const std::filesystem::path &directory,
                  const std::filesystem::path &state);

/// Makes the file look older than any other to a build tool.
void backdate(const std::filesystem::path &file);

/// The files by whose age a build tool decides whether to run a compile again.
std::set<std::filesystem::path> targetsOf(const CompilerCommand &command);

} // namespace looptune
