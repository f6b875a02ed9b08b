#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/extract/signature.h"

namespace looptune {

/// All that the bench needs to run one function.
struct Program {
  std::string entry;
  const Signature *signature = nullptr;
  /// Those of the signature's globals that the optimised code still has.
  std::vector<Signature::Global> globals;

  /// Object files: the default code, its instrumented copy, their data and Caller, and the user's objects.
  std::string baseline;
  std::string traced;
  std::string data;
  std::vector<std::string> objects;

  /// Those of `traced`.
  wire::Probes probes;
  std::size_t loops = 0;
  /// How deep its loops of unknown length nest.
  int depth = 1;
  /// These two describe the source, regardless of what the optimiser makes of it.
  bool branchesOnData = false;
  bool indexesByData = false;
};

} // namespace looptune
