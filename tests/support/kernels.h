#pragma once

#include "looptune/v1/tuning.pb.h"
#include "support/process.h"

namespace looptune {

/// What the command line would send for a file with this source.
v1::Kernel kernelOf(const std::string &source, const Words &flags = {}, const std::string &name = "kernel.c");

/// Clang's standard output for C source. Throws if it does not compile.
std::string runClang(const std::string &source, Words flags);

/// One loop's hint, in any spelling.
v1::Variant variantOf(unsigned loop, const std::string &hint);

} // namespace looptune
