#include "client/cc/compiler_identity.h"

#include "client/cc/in_build.h"
#include "client/toolchain/hand_over.h"

#include <algorithm>
#include <elf.h>
#include <fstream>

namespace looptune {
namespace {

/// A wrapper, such as mpicc, a link to ccache or any script, may run another compiler each time.
bool isCompilerItself(const fs::path &real) {
  std::string magic(SELFMAG, ' ');
  std::ifstream(real).read(magic.data(), SELFMAG);
  // The names are as in clang-22 and x86_64-linux-gnu-g++-12.
  const std::string name = "-" + real.filename().string() + "-";
  return magic == ELFMAG &&
         std::ranges::any_of(std::array{"-clang-", "-clang++-", "-flang-", "-gcc-", "-g++-", "-gfortran-"},
                             [&](const char *part) { return name.find(part) != std::string::npos; });
}

} // namespace

std::string compilerIdentity(const std::string &program, const fs::path &state) {
  const fs::path found = onPath(program);
  std::error_code ignored;
  const fs::path real = fs::canonical(found, ignored);
  if (!isCompilerItself(real))
    return identifyCompiler(found);
  const fs::path kept =
      state /
      ("identity-" + nameFor(found.string() + " " + real.string() + " " +
                             std::to_string(fs::last_write_time(real, ignored).time_since_epoch().count())));
  std::string identity;
  if (attempt([&] { identity = readFile(kept); }))
    return identity;
  identity = identifyCompiler(found);
  attempt([&] { writeAtomically(kept, identity); });
  return identity;
}

} // namespace looptune
