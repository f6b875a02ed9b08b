// The last step, which changes the IR. It cannot fail. The plan must be of the function as it is, and all
// analyses of the function are invalid afterwards.
#pragma once

#include "passes/transform/plan/band.h"
#include "passes/transform/plan/cost.h"
#include "passes/transform/plan/split.h"

namespace looptune {

void emit(const BandPlan &plan, llvm::FunctionAnalysisManager &analyses);
/// This one keeps the function's loops and their analyses.
void emit(const AccumulatorsPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const SplitPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const GroupsPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const EarlyExitPlan &plan, llvm::FunctionAnalysisManager &analyses);

/// Any step's plan.
struct Plan {
  enum class Role : std::uint8_t {
    Finishes,
    /// What it leaves is simplified again, which may put a sum that now stays in one element into a register.
    Rearranges,
    /// It only prepares for its step, which is then planned again.
    Prepares
  };

  template <typename Type>
  static Plan of(Type plan) {
    const auto shared = std::make_shared<const Type>(std::move(plan));
    Plan made{[shared](SourceNames &names) { return shared->describe(names); },
              [shared](llvm::FunctionAnalysisManager &analyses) { looptune::emit(*shared, analyses); }};
    if constexpr (std::same_as<Type, GroupsPlan>)
      made.changes.grouped = shared->loops;
    else if constexpr (std::same_as<Type, EarlyExitPlan>)
      made.changes.skipping = {*shared};
    else if constexpr (!std::same_as<Type, SplitPlan>)
      made.role = std::same_as<Type, BandPlan> ? Role::Rearranges : Role::Prepares;
    return made;
  }
  template <typename... Types>
  static Plan of(std::variant<Types...> plan) {
    return std::visit([](auto &each) { return of(std::move(each)); }, plan);
  }

  /// Whether it also carries out that later step.
  [[nodiscard]] bool takesAlong(const Step &step) const {
    return llvm::any_of(changes.grouped,
                        [&](const GroupedLoop &each) { return each.model->loop == step.loop; });
  }

  std::function<std::vector<std::string>(SourceNames &)> describe;
  std::function<void(llvm::FunctionAnalysisManager &)> emit;
  Role role = Role::Finishes;
  /// For the cost. A plan that reorders is costed by the loops that it leaves.
  Changes changes;
};

} // namespace looptune
