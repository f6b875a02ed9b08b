// Cuts a file that is handed over down to its tuned functions. All else, its variables included, stays in the
// other compiler's object, and becomes a declaration here. client/toolchain/splice.h joins the two.
#pragma once

#include "passes/formats/handed_code.h"
#include "passes/formats/lock.h"
#include "passes/plugin/handed_functions.h"
#include "passes/plugin/target.h"

#include <set>

namespace looptune {

class HandedPart {
public:
  /// Finds the functions that the lock's entries need, in a module that has no hints or marks yet. `file` is
  /// its source path in the lock.
  void choose(llvm::Module &module, const Lock &lock, const std::string &file, const BuildTarget &target);
  /// Drops all other code, before anything is inlined.
  void dropRest(llvm::Module &module);
  /// Gives the optimised module the symbols by which it is joined to the other compiler's object.
  HandedCode finish(llvm::Module &module);

private:
  HandedFunctions functions_;
  HandedCode code_;
  /// The symbols that are local in the other compiler's object, and external here.
  std::set<std::string> statics_;
};

} // namespace looptune
