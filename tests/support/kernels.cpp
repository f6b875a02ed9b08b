#include "tests/support/kernels.h"

#include "client/toolchain/driver.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "support/files.h"

namespace looptune {

v1::Kernel kernelOf(const std::string &source, const Words &flags, const std::string &name) {
  const ScratchFolder folder;
  writeFile(folder.path() / name, source);
  return CompiledFile::make(Compilation::find(folder.path() / name, {.flags = flags})).kernel;
}

std::string runClang(const std::string &source, Words flags) {
  flags.insert(flags.begin(), defaultCompiler("input.c"));
  flags.insert(flags.end(), {"-w", "-o", "-", "-x", "c", "-"});
  Process::Result result = runProcess({flags}, source);
  if (result.status != 0)
    throw std::runtime_error(result.errors);
  return std::move(result.output);
}

v1::Variant variantOf(unsigned loop, const std::string &hint) {
  v1::Variant variant;
  v1::LoopHint &each = *variant.add_hints();
  each.set_loop(loop);
  *each.mutable_hint() = encode(parseHint(hint));
  return variant;
}

} // namespace looptune
