// The launcher for rustc, which cargo runs as its wrapper.
//
// A crate that has no entry in the lock is compiled as ever. For one that has, the same single run of rustc
// leaves bitcode in place of its objects (crate_code.h). In a library, that is then replaced by clang's
// object. For a program, looptune stands in for the linker and replaces it there (rustc_linker.h).
#pragma once

#include "support/process.h"

namespace looptune {

/// A file in the state folder. Crates that were built with no lock are rebuilt once it is gone.
constexpr const char *noLockName = "no-lock";

/// `typed` starts with rustc. An empty `lock` or `state` is looked for. Returns the exit status.
int launchRustc(const Words &typed, const std::filesystem::path &lock, const std::filesystem::path &state);

/// Runs cargo with looptune as its wrapper.
[[noreturn]] void becomeCargo(Words arguments);

} // namespace looptune
