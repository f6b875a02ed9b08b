#pragma once

#include "support/process.h"

namespace looptune {

/// identifyCompiler's answer for the program. It is cached in the state folder, since asking costs as much as
/// a small compile.
std::string compilerIdentity(const std::string &program, const std::filesystem::path &state);

} // namespace looptune
