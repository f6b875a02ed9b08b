// looptune-cli: every command but the launcher. command_line.cpp lists them.
#include "client/cli/command_line.h"

#include <cstdlib>
#include <iostream>

int main(int argc, char **argv) {
  using looptune::ExitStatus;
  ExitStatus status = ExitStatus::Failed;
  try {
    status = looptune::parseCommandLine({argv + 1, argv + argc})();
  } catch (const std::exception &error) {
    std::cerr << "looptune: error: " << error.what() << "\n" << looptune::addressLimitNote();
    if (const auto *known = dynamic_cast<const looptune::CommandError *>(&error))
      status = known->status;
  }
  if (!std::cout.flush()) {
    std::cerr << "looptune: error: cannot write to standard output\n";
    status = ExitStatus::Failed;
  }
  // gRPC takes its time over an orderly exit, and has nothing to save.
  std::_Exit(static_cast<int>(status));
}
