// Answers what is legal in a guarded copy, and what it costs, without compiling it.
#include "daemon/worker/compile/compiler.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"
#include "passes/transform/guard/guards.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

wire::Estimate encode(OrRefusal<Estimate> estimate) {
  wire::Estimate out;
  if (!estimate) {
    out.set_refusal(estimate.refusal().cause->code);
    out.add_lines(asText(estimate.refusal().text()));
    return out;
  }
  out.set_cost(estimate->cost);
  for (const std::string &line : estimate->lines)
    out.add_lines(asText(line));
  return out;
}

std::pair<bool, double> rankOf(const wire::Estimate &estimate) {
  return {!estimate.refusal().empty(), estimate.cost()};
}

std::size_t countLoops(Function &function) {
  std::size_t count = 0;
  forEachLoop(function, [&](Loop &) { ++count; });
  return count;
}

} // namespace

wire::Built Compiler::estimatePlans(const wire::Job &job) const {
  // Only the debug information has the source's names.
  const std::unique_ptr<Module> named = job.in_words() ? extracted() : nullptr;
  if (named)
    pipeline_.simplify(*named);
  const std::unique_ptr<Module> module = hinted(named ? *named : *studied_.simplified, job.variant());
  std::map<LoopKey, double> trips;
  for (const auto &[id, count] : job.trip_counts())
    trips[loops_.at(id).site->key] = count;
  const Remarks unwanted(module->getContext());
  Shapes shapes;
  SourceNames names(shapes);
  const auto nameParameters = [&](const NestCopy &copy) {
    for (Argument &parameter : copy.function().args())
      if (Value *original = copy.originalOf(&parameter))
        names.adopt(parameter, *original, names);
  };
  wire::Built built;
  std::size_t mostLoops = 0;
  pipeline_.runPasses(*module, passesBeforeModel, [&](FunctionAnalysisManager &analyses) {
    const auto estimateIn = [&](Function &copy) {
      // Of a nest's inlined copies and LLVM's versions of it, the fullest does the work.
      const std::size_t loops = countLoops(copy);
      if (loops < mostLoops)
        return;
      if (std::exchange(mostLoops, loops) < loops)
        built.clear_estimates();
      Estimator estimator(copy, analyses, trips, named ? &names : nullptr);
      for (int index = 0; index < job.schedules_size(); ++index) {
        Estimator::Hints hints;
        for (const auto &[key, hint] : hintsOf(job.schedules(index)))
          hints[key] = readSettings(hint);
        // flang makes different nests at one place, and a hint needs to suit only one of them.
        const wire::Estimate estimate = encode(estimator.estimate(hints));
        if (index == built.estimates_size())
          *built.add_estimates() = estimate;
        else if (rankOf(estimate) < rankOf(built.estimates(index)))
          *built.mutable_estimates(index) = estimate;
      }
    };
    carryOutGuards(*module, analyses,
                   {.onNewCopy = named ? std::function(nameParameters) : nullptr,
                    .onCopy = estimateIn,
                    .pipeline = pipeline_.options()});
  });
  built.mutable_trial()->set_outcome(v1::Trial::MEASURED);
  return built;
}

} // namespace looptune
