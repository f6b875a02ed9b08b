// Groups of neighbouring iterations that run side by side: as the lanes of vectors, or jammed.
#pragma once

#include "passes/model/nest_model.h"
#include "passes/transform/plan/recipes.h"
#include "passes/transform/plan/step.h"

namespace looptune {

/// How one loop is to run in groups. Its terms can be computed in the loop's preheader.
struct GroupedLoop {
  /// Groups of one size, which run for as long as enough iterations are left.
  struct Stage {
    unsigned size = 0;
    /// No two iterations of such a group touch one place that either writes.
    Condition isSafe;
    /// If set, the stage does all that is left, with this body, in groups that may be partial.
    std::shared_ptr<const VectorBody> masked;
  };

  bool isJam = false;
  /// As in cutIntoStages.
  bool packs = false;
  std::shared_ptr<const NestModel> model;
  Term trips;
  std::vector<Stage> stages;
  /// A jam has lanes but no recipes: it repeats what varies, and does the rest once.
  VectorBody body{.lanes = Lanes()};
  /// Accesses through which jammed iterations hand a value on, each in its turn.
  std::vector<llvm::Instruction *> handedOn;

  /// Whether LLVM's vectoriser could not run the loop in this way, or not as well.
  [[nodiscard]] bool isBeyondLlvm() const;
};

/// Whether the reduction only counts the iterations in which something holds.
bool countsTruths(const Carried &reduction);

struct GroupsPlan {
  /// Each comes before those around it.
  std::vector<GroupedLoop> loops;

  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

/// Plans the schedule's first step, which is a jam or a vectorisation, with all the steps inside its loop.
OrRefusal<GroupsPlan> planGroups(const Model &model, llvm::ArrayRef<Step> schedule);

} // namespace looptune
