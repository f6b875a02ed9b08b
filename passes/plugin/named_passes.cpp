#include "passes/plugin/named_passes.h"

#include "passes/calls/section_copy.h"
#include "passes/extract/fingerprint.h"
#include "passes/extract/trace.h"
#include "passes/hint/spelling.h"
#include "passes/ir/attach.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/julia/loopinfo.h"
#include "passes/julia/nest.h"
#include "passes/plugin/target.h"
#include "passes/transform/guard/guards.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace looptune {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LLVM finds options by their constructors.
cl::list<std::string> hintOptions("looptune-hint", cl::value_desc("N=HINT"),
                                  cl::desc("For looptune-attach: the hint of the module's Nth loop, from 0"));

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): as above.
cl::opt<bool> printsPlans("looptune-print-plans",
                          cl::desc("For looptune-guard: print each plan that is carried out"));

void attachNumberedHints(Module &module) {
  std::vector<std::pair<unsigned, Hint>> hints;
  for (const StringRef option : hintOptions) {
    const auto [number, text] = option.split('=');
    auto &[index, hint] = hints.emplace_back();
    try {
      if (number.getAsInteger(10, index))
        throw HintError("expected N=HINT, not '" + option.str() + "'");
      hint = parseHint(text);
    } catch (const HintError &error) {
      module.getContext().emitError(Twine("looptune-hint: ") + error.what());
      return;
    }
  }
  unsigned count = 0;
  for (Function &function : module)
    forEachLoop(function, [&](Loop &loop) {
      for (const auto &[index, hint] : hints)
        if (index == count)
          attachHint(loop, hint);
      ++count;
    });
  for (const auto &[index, hint] : hints)
    if (index >= count)
      module.getContext().emitError("looptune-hint: the module has no loop " + Twine(index));
}

void printLoops(Module &module) {
  const LoopCatalog catalog(module);
  for (const Function &function : module)
    for (const LoopSite &site : catalog.sitesIn(function)) {
      outs() << function.getName() << ": loop " << site.key << " at " << site.line << ":" << site.column;
      if (site.parent)
        outs() << " in loop " << *site.parent;
      outs() << ": " << summarize(site.written) << "\n";
    }
}

void printFingerprints(Module &module) {
  for (const Function &function : module)
    if (!function.isDeclaration())
      outs() << function.getName() << ": " << fingerprint(function) << "\n";
}

void trace(Module &module) {
  const LoopCatalog catalog(module);
  std::map<LoopKey, unsigned> ids;
  for (const Function &function : module)
    for (const LoopSite &site : catalog.sitesIn(function))
      ids[site.key] = site.key;
  instrumentForTrace(module, ids);
}

void liftJulia(Module &module) {
  Expected<Pipeline> pipeline = Pipeline::create(module.getTargetTriple(), {});
  if (Error error = pipeline ? liftJuliaNest(module, *pipeline) : pipeline.takeError())
    module.getContext().emitError("looptune-lift-julia: " + toString(std::move(error)));
}

void guardAndReport(Module &module, FunctionAnalysisManager &analyses) {
  const auto report = [](Loop &loop, const Obstacle &refusal) {
    if (refusal)
      errs() << loop.getHeader()->getParent()->getName() << ": no guard: " << refusal->text() << " ["
             << refusal->cause->code << "]\n";
  };
  const auto print = [](const std::string &line) { errs() << line << "\n"; };
  carryOutGuards(module, analyses,
                 {.onOutcome = report, .onPlan = printsPlans ? std::function(print) : nullptr});
}

void printIdentities(Module &module, ModuleAnalysisManager &analyses) {
  const BuildTarget target(
      module, analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager(), "O3", "");
  wrapSectionCopies(module);
  forEachIdentity(
      module, "", [](const Function &) { return true; },
      [&](Loop &loop, const LoopIdentity &identity) {
        outs() << identity.function << ": " << identity.code << " " << identity.ordinal << " for "
               << target.of(*loop.getHeader()->getParent()) << "\n";
      });
}

} // namespace

bool addNamedPass(StringRef name, ModulePassManager &passes) {
  if (name == "print<looptune-identities>") {
    passes.addPass(PassOf<Module>(printIdentities));
    return true;
  }
  if (name == "looptune-guard") {
    passes.addPass(FunctionsPass(guardAndReport));
    return true;
  }
  const std::map<StringRef, void (*)(Module &)> steps{
      {"looptune-attach", attachNumberedHints},
      {"looptune-trace", trace},
      {"looptune-lift-julia", liftJulia},
      {"looptune-lower-loopinfo", [](Module &module) { for_each(module, lowerLoopinfo); }},
      {"print<looptune-loops>", printLoops},
      {"print<looptune-fingerprints>", printFingerprints}};
  const auto found = steps.find(name);
  if (found != steps.end())
    passes.addPass(PassOf<Module>([body = found->second](Module &module, auto &) { body(module); }));
  return found != steps.end();
}

} // namespace looptune
