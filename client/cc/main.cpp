// looptune: the front of the command line. Every compile of a build goes through `looptune cc`, which must
// not wait for gRPC to load, so all other commands are in looptune-cli.
#include "client/cc/in_build.h"
#include "client/cc/launcher.h"
#include "client/cc/rustc_launcher.h"
#include "client/cc/rustc_linker.h"
#include "client/toolchain/rustc_flags.h"
#include "support/installation.h"

#include <cstring>
#include <iostream>

int main(int argc, char **argv) try {
  if (argc > 0 && looptune::isLinkerStandIn(argv[0]))
    return looptune::linkCrate({argv, argv + argc});
  // A link named looptune-COMPILER serves the builds that take only one word for a compiler.
  if (constexpr std::string_view prefix = "looptune-";
      argc > 0 && std::string_view(basename(argv[0])).starts_with(prefix)) {
    argv[0] = basename(argv[0]) + prefix.size();
    return looptune::launchCompiler({argv, argv + argc});
  }
  const bool asksForHelp = argc > 2 && looptune::isAny(argv[2], {"-h", "--help"});
  if (argc > 1 && std::string_view(argv[1]) == "cc" && !asksForHelp)
    return looptune::launchCompiler({argv + 2, argv + argc});
  if (argc > 1 && std::string_view(argv[1]) == "cargo" && !asksForHelp)
    looptune::becomeCargo({argv + 2, argv + argc});
  // These two are how cargo runs a wrapper. Another program, such as clippy, is run as it is.
  if (argc > 1 && looptune::isRustc(argv[1]))
    return looptune::launchCompiler({argv + 1, argv + argc});
  if (argc > 1 && std::strchr(argv[1], '/') && (std::getenv("CARGO") || looptune::parentName() == "cargo"))
    looptune::becomeProcess({argv + 1, argv + argc});
  const std::filesystem::path rest = looptune::siblingExecutable("looptune-cli");
  execv(rest.c_str(), argv);
  throw std::runtime_error("cannot run " + rest.string() + ": " + std::strerror(errno));
} catch (const std::exception &error) {
  std::cerr << "looptune: error: " << error.what() << "\n";
  return 1;
}
