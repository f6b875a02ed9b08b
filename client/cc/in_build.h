// How the launcher behaves as one of the many processes of a build.
#pragma once

#include "support/process.h"

#include <functional>

namespace looptune {

/// The name of the program that started this one.
std::string parentName();

/// Prints a note only once in a run of the outermost build tool, which may start thousands of compilers.
void noteOnce(const std::string &text);

/// Runs the command as a child that shares this process's fate: a signal that ends one ends the other.
int runAsSelf(const Words &command);

/// Returns whether the step succeeded. The launcher's own bookkeeping must never fail a build.
bool attempt(const std::function<void()> &step);

} // namespace looptune
