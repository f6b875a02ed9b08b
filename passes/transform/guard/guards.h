// Carries out the guards in loop metadata. It runs between the two halves of the pipeline, in the worker and
// in the plugin, so each inlined copy of a loop is judged by itself, with the constants that it has there.
//
// For each loop with guards:
//
//  1. Copy. The nest is cloned into a function of its own (region/nest_copy.h), and its rounding is pinned
//     (rounding.h). The program is not yet changed.
//  2. Assume and test. Each kind of guard changes the copy and adds its tests (steps.h). If one cannot, the
//     copy is thrown away, and the loop stays as it was.
//  3. Simplify. The copy gets LLVM's hints, and goes through LLVM's simplification again, alone. Then
//     its nest hints are carried out (schedule/schedule.h). Throughout, it is kept from raising
//     floating-point flags (flags/speculation.h), for which the pipeline must end with quietenCopies.
//  4. Install. The tests and the copy are inlined before the original. A copy for another CPU stays a
//     function.
//
// Example, with guard(no_overlap) guard_value(count0=4) vectorize_width(8) on the outer loop:
//
//   for (p = 0; p < s->pixels; p++)           if (pixels = s->pixels, channels == 4 && `out` is apart from
//     for (c = 0; c < channels; c++)    ==>       `in` and from `*s`)
//       out[p * channels + c] = ...             for (p = 0; p < pixels; p++) { four stores }   // at width 8
//                                             else
//                                               the nest as it was
#pragma once

#include "passes/ir/pipeline.h"
#include "passes/transform/guard/steps.h"
#include "passes/transform/schedule/estimates.h"

#include <functional>

namespace looptune {

/// What the worker and the plugin add. Each is given a loop that has guards, and any may be unset.
struct GuardHooks {
  /// Whether the nest is to keep its metadata for a later run of the pass.
  std::function<bool(llvm::Loop &)> defers;
  /// Why the nest must stay as it is.
  std::function<Obstacle(llvm::Loop &)> objection;
  /// Is told of each hinted loop of a nest whether it was left as it was, and why.
  std::function<void(llvm::Loop &, const Obstacle &refusal)> onOutcome;
  /// Is told each line of each plan that is carried out.
  std::function<void(const std::string &line)> onPlan;
  /// Sees each copy as it is made.
  std::function<void(const NestCopy &)> onNewCopy;
  /// Sees each copy once it is simplified, and its nest hints are carried out.
  std::function<void(llvm::Function &)> onCopy;
  /// These two add code before a nest's tests, and a test after all the others.
  std::function<void(llvm::IRBuilder<> &, const llvm::Loop &)> beforeTests;
  std::function<llvm::Value *(llvm::IRBuilder<> &, const llvm::Loop &)> lastTest;
  /// Takes from a loop of a scratch copy a hint of LLVM's that the plain build does not have.
  std::function<void(llvm::Loop &)> makePlain;
  /// The passes that follow, which are rehearsed to see what the plain build does.
  PipelineOptions pipeline;
  /// Whether this process is the user's compiler, which must outlive a crash of Polly, and may fork for that.
  bool mayFork = false;
  /// Whether link-time optimisation is still to come.
  bool links = false;
  /// Whether the cases are the arms of a switching copy (switching.h).
  bool switches = false;
};

void carryOutGuards(llvm::Module &module, llvm::FunctionAnalysisManager &analyses,
                    const GuardHooks &hooks = {});

/// Whether the loop has a guard, or a case (cases.h), that is still to be carried out.
bool awaitsGuard(const llvm::Loop &loop);

/// What guards could do for a nest. The values are the original's.
struct GuardOffer {
  /// Why the nest can have no guard.
  Obstacle obstacle;
  MemoryPairs apart;
  /// The test for overlap also takes loads of pointers or bounds out of the nest.
  bool loadsEarly = false;
  std::map<Invariant, llvm::Value *> invariants;
  bool callsSqrt = false;
  bool callsLibm = false;
  /// Any copy has a simpler form than the nest.
  bool gainsByCopy = false;
  bool hasExtremes = false;
  bool hasChecks = false;
  /// All other guards need its calls to be inlined.
  bool inlines = false;
  /// The function that all other guards need the nest's calls through a pointer to reach.
  std::string callee;
  /// Whether its trip count is known before it.
  bool countable = false;
  std::vector<unsigned> cpuLevels;
  /// What the loop can have in a copy with all these guards.
  NestOffer nest;
};

/// The nest must be in simplified and LCSSA form. It is not changed.
GuardOffer examineGuards(llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses);

/// Lets `report` add code before the nest for each invariant of its GuardOffer.
void surveyInvariants(llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses,
                      llvm::function_ref<void(llvm::IRBuilder<> &, Invariant, llvm::Value *)> report);

} // namespace looptune
