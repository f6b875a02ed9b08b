#include "passes/transform/nest/polly.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>

#include <mutex>

/// Null where LLVM was built without Polly.
[[gnu::weak]] llvm::PassPluginLibraryInfo getPollyPluginInfo();

using namespace llvm;

namespace looptune {
namespace {

/// Polly's pass takes no parameters for these. The first would reorder sums. The second takes half a minute
/// to compile a matrix product, and puts megabytes on the stack.
constexpr std::array switchedOff{"polly-dependences-use-reductions", "polly-pattern-matching-based-opts"};

/// LLVM's options are global, and a linker optimises on several threads.
std::mutex optionsMutex;

} // namespace

std::string obstacleToPolly(const Loop &nest) {
  // Polly's time grows steeply with both.
  constexpr std::size_t mostInstructions = 300;
  constexpr std::size_t mostLoops = 12;
  const std::scoped_lock lock(optionsMutex);
  const auto &options = cl::getRegisteredOptions();
  if (!getPollyPluginInfo || !all_of(switchedOff, [&](StringRef name) { return options.contains(name); }))
    return "this LLVM has no Polly";
  if (any_of(options, [](const auto &each) {
        return each.first.starts_with("polly") && each.second->getNumOccurrences() > 0;
      }))
    return "the build has options of its own for Polly";
  std::size_t size = 0;
  for (const BasicBlock *block : nest.blocks())
    size += block->size();
  if (size > mostInstructions || nest.getLoopsInPreorder().size() > mostLoops)
    return "it has more than 300 instructions or 12 loops, which is too much for Polly";
  return nest.isInnermost() ? "it has no loop inside it" : "";
}

bool reschedule(Function &copy, FunctionAnalysisManager &analyses) {
  const auto countLoops = [&] { return analyses.getResult<LoopAnalysis>(copy).getLoopsInPreorder().size(); };
  const std::size_t before = countLoops();
  const std::scoped_lock lock(optionsMutex);
  for (const char *name : switchedOff)
    cl::getRegisteredOptions()[name]->addOccurrence(0, name, "false");
  // Polly enters its passes' names there.
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(nullptr, PipelineTuningOptions(), std::nullopt, &callbacks);
  getPollyPluginInfo().RegisterPassBuilderCallbacks(builder);
  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, "polly"));
  passes.run(copy, analyses);
  for (const char *name : switchedOff)
    cl::getRegisteredOptions()[name]->reset();
  analyses.invalidate(copy, PreservedAnalyses::none());
  // Polly keeps the old nest, for when its own tests fail.
  return countLoops() > before;
}

} // namespace looptune
