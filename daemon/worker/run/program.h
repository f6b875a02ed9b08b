#pragma once

#include "passes/signature.h"

namespace looptune {

/// All that the bench needs to run one function.
struct Program {
  std::string entry;
  const Signature *signature = nullptr;
  /// Those of the signature's globals that the optimised code still has.
  std::vector<Signature::Global> globals;

  /// Object files: the default code, its instrumented twin, their data and Caller, and the user's own.
  std::string baseline;
  std::string traced;
  std::string data;
  std::vector<std::string> objects;

  std::size_t loops = 0;
  /// How deep its loops of unknown length nest.
  int depth = 1;
  /// These two are said of the source, whatever the optimiser makes of it.
  bool branchesOnData = false;
  bool indexesByData = false;
};

} // namespace looptune
