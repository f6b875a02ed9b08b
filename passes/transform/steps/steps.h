// The table of steps. docs/internals/architecture.md says how to add a row.
#pragma once

#include "passes/transform/emit/emit.h"

namespace looptune {

/// Plans the schedule's first step, with those that must be planned together with it. It changes no IR.
using Planner = OrRefusal<Plan>(const Model &model, llvm::ArrayRef<Step> schedule);

/// Makes a Planner of one from plan/, whose plans emit/ carries out.
template <auto planner>
OrRefusal<Plan> planWith(const Model &model, llvm::ArrayRef<Step> schedule) {
  auto planned = planner(model, schedule);
  return planned ? OrRefusal<Plan>(Plan::of(std::move(*planned))) : planned.refusal();
}

struct StepKind {
  enum class Phase : std::uint8_t {
    /// These change the order of loops, one row after another, and each is emitted before the next is
    /// planned.
    OuterFirst,
    InnerFirst,
    /// These run iterations side by side, or work ahead for later ones. They come last, and go loop by loop
    /// from the outermost.
    SideBySide
  };

  Step::Kind kind;
  Phase phase;
  Planner *plan;
};

Planner planFusion;
Planner planInterior;
Planner planChosenLoads;
Planner planReordering;
Planner planSkew;
Planner planTimeTiles;
Planner planPrefetch;

/// In the order in which they are carried out.
inline constexpr std::array stepKinds{
    StepKind{&Settings::fuse, StepKind::Phase::OuterFirst, planFusion},
    StepKind{&Settings::interior, StepKind::Phase::OuterFirst, planInterior},
    StepKind{&Settings::interchange, StepKind::Phase::InnerFirst, planWith<planBand>},
    StepKind{&Settings::tile, StepKind::Phase::InnerFirst, planWith<planBand>},
    StepKind{&Settings::split, StepKind::Phase::InnerFirst, planWith<planSplit>},
    StepKind{&Settings::chosenLoads, StepKind::Phase::InnerFirst, planChosenLoads},
    StepKind{&Settings::reordersBody, StepKind::Phase::InnerFirst, planReordering},
    StepKind{&Settings::timeTile, StepKind::Phase::SideBySide, planTimeTiles},
    StepKind{&Settings::skew, StepKind::Phase::SideBySide, planSkew},
    StepKind{&Settings::outerJam, StepKind::Phase::SideBySide, planWith<planGroups>},
    StepKind{&Settings::outerWidth, StepKind::Phase::SideBySide, planWith<planGroups>},
    StepKind{&Settings::packs, StepKind::Phase::SideBySide, planWith<planGroups>},
    StepKind{&Settings::searchWidth, StepKind::Phase::SideBySide, planWith<planEarlyExit>},
    StepKind{&Settings::prefetch, StepKind::Phase::SideBySide, planPrefetch}};

} // namespace looptune
