#include "client/toolchain/symbols.h"

#include "support/command_error.h"
#include "support/installation.h"
#include "support/process.h"

#include <sstream>

namespace looptune {

std::vector<Symbol> symbolsOf(const fs::path &file, bool dynamic) {
  Words command{llvmTool("llvm-nm"), "--format=posix", "--quiet", fs::absolute(file)};
  if (dynamic)
    command.emplace_back("--dynamic");
  const Process::Result result = runProcess({command});
  if (result.status != 0)
    throw CommandError("cannot read the symbols of " + shortPath(file) + ": " + result.errors);
  std::vector<Symbol> symbols;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    Symbol &symbol = symbols.emplace_back();
    std::istringstream(line) >> symbol.name >> symbol.kind >> std::hex >> symbol.address >> symbol.size;
  }
  return symbols;
}

} // namespace looptune
