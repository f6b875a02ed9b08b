// LoopTunePasses.so: where looptune's steps go in the pipeline of clang, flang or lld.
#include "passes/calls/section_copy.h"
#include "passes/exactness/alias_tags.h"
#include "passes/exactness/hidden_errno.h"
#include "passes/extract/lending.h"
#include "passes/extract/recorder.h"
#include "passes/hint/settings.h"
#include "passes/hint/shape_plan.h"
#include "passes/ir/identity.h"
#include "passes/ir/pipeline.h"
#include "passes/plugin/apply_lock.h"
#include "passes/plugin/handed_part.h"
#include "passes/plugin/interposition.h"
#include "passes/plugin/locked_hints.h"
#include "passes/plugin/marks.h"
#include "passes/plugin/named_passes.h"
#include "passes/plugin/parking.h"
#include "passes/plugin/trapping.h"
#include "passes/plugin/twins.h"
#include "passes/source/symbols/symbol_name.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/flags/speculation.h"
#include "passes/transform/restrict.h"
#include "support/llvm_release.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include <fstream>

using namespace llvm;

namespace looptune {
namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization): LLVM finds options by their constructors.
cl::opt<std::string> lockOption("looptune-lock", cl::value_desc("FILE"),
                                cl::desc("The lock to apply. Default: the nearest at or above this folder"));
cl::opt<std::string> stampOption("looptune-stamp", cl::Hidden,
                                 cl::desc("Unused; it shows a compiler cache that the lock has changed"));
cl::opt<std::string> rootOption("looptune-root", cl::Hidden,
                                cl::desc("What the lock's paths are relative to"));
cl::opt<std::string> crateOption("looptune-crate", cl::Hidden, cl::desc("The crate's name in the lock"));
cl::opt<std::string> listOption("looptune-list", cl::Hidden, cl::desc("Mark the loops, and list them here"));
cl::opt<bool> onlyListOption("looptune-only-list", cl::Hidden,
                             cl::desc("Make no code, and with no lock do not optimise either"));
cl::opt<std::string> planOption("looptune-record", cl::Hidden, cl::desc("Record what this plan names"));
cl::opt<bool> switchingOption("looptune-switching", cl::Hidden, cl::desc("Make a switching copy"));
cl::list<unsigned> restrictOption("looptune-restrict", cl::Hidden,
                                  cl::desc("The mark of a loop whose parameters are taken as restrict"));
cl::opt<std::string> lendOption("looptune-lend", cl::Hidden,
                                cl::desc("Write the functions here, for other files' nests"));
cl::opt<std::string> replacedOption("looptune-instead-of", cl::Hidden,
                                    cl::desc("The compiler from which this file was handed over"));
cl::opt<std::string>
    handedOption("looptune-handed", cl::Hidden,
                 cl::desc("Keep only the functions that the lock needs, and list them here"));
cl::opt<std::string> dumpOption("looptune-dump", cl::Hidden,
                                cl::desc("Write the unoptimised bitcode here, and compile nothing"));
// NOLINTEND(bugprone-throwing-static-initialization)

std::string nameOf(OptimizationLevel level) {
  if (level.isOptimizingForSize())
    return level == OptimizationLevel::Os ? "Os" : "Oz";
  return "O" + std::to_string(level.getSpeedupLevel());
}

/// The functions stay defined, since an alias must lead to a definition.
void dropBodies(Module &module) {
  for (Function &function : module)
    if (const auto linkage = function.getLinkage(); !function.isDeclaration()) {
      function.deleteBody();
      IRBuilder<>(BasicBlock::Create(module.getContext(), "", &function)).CreateUnreachable();
      function.setLinkage(linkage);
    }
}

/// Writes the unoptimised bitcode and empties the module. flang has no flag to stop before LLVM's passes.
void dump(Module &module, ModuleAnalysisManager & /*analyses*/) {
  if (Error failed = writeToOutput(dumpOption, [&](raw_ostream &out) {
        WriteBitcodeToFile(module, out);
        return Error::success();
      }))
    module.getContext().emitError("looptune: " + toString(std::move(failed)));
  dropBodies(module);
}

/// The loop optimisation pipeline as text, which is the only place where flags like -fno-vectorize show.
std::string pipelineText(PassBuilder &builder, OptimizationLevel level) {
  std::string text;
  raw_string_ostream out(text);
  builder.buildModuleOptimizationPipeline(level, ThinOrFullLTOPhase::None)
      .printPipeline(out, [](StringRef name) { return name; });
  return text;
}

/// Looks at each loop just before the first unroller does.
struct EarlyUnrollingCheck : PassInfoMixin<EarlyUnrollingCheck> {
  explicit EarlyUnrollingCheck(std::shared_ptr<Notes> notes) : notes(std::move(notes)) {}

  PreservedAnalyses run(Loop &loop, LoopAnalysisManager & /*analyses*/, LoopStandardAnalysisResults &results,
                        LPMUpdater & /*updater*/) const {
    limitFullUnrolling(loop, results.SE, *notes);
    noteEarlyUnrolling(loop, results.SE, *notes);
    quietenIfUnrolledEarly(loop, results.SE);
    return PreservedAnalyses::all();
  }

  std::shared_ptr<Notes> notes;
};

/// What the steps of one pipeline share.
class Steps : public std::enable_shared_from_this<Steps> {
public:
  /// `builder` is null if the user spells the pipeline out.
  void start(ModulePassManager &passes, OptimizationLevel level, PassBuilder *builder) {
    if (!dumpOption.empty()) {
      passes.addPass(PassOf<Module>(dump));
      return;
    }
    level_ = nameOf(level);
    try {
      const std::filesystem::path here = std::filesystem::current_path();
      const std::filesystem::path file =
          lockOption.empty() ? findLock(here).value_or(here / lockName) : here / lockOption.getValue();
      root_ = rootOption.empty() ? file.parent_path() : here / rootOption.getValue();
      lock_ = readLock(file);
      if (!planOption.empty())
        plan_ = decodePlan(cantFail(errorOrToExpected(MemoryBuffer::getFile(planOption)))->getBuffer());
    } catch (const std::exception &error) {
      error_ = error.what();
    }
    if (level == OptimizationLevel::O0)
      lock_.clear();
    if (any_of(lock_, [](const LockEntry &each) {
          return readSettings(each.hint).jam + readSettings(Plans::in(each.hint).forShape).jam > 0;
        }))
      ownsJam_ = enableJam();
    if (idle())
      return;
    if (builder && level != OptimizationLevel::O0)
      pipeline_ = pipelineText(*builder, level);
    options_ = optionsBehind(pipeline_, level.getSpeedupLevel(), level.getSizeLevel());
    add(passes, &Steps::begin);
  }

  void beforeInlining(ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase,
                      PassBuilder &builder) {
    if (phase == ThinOrFullLTOPhase::ThinLTOPostLink) {
      options_ = optionsBehind(pipelineText(builder, level), level.getSpeedupLevel(), level.getSizeLevel());
      startLink();
    }
    phase_ = phase;
    if (!lock_.empty() || linking_)
      add(passes, &Steps::parkHints);
  }

  void beforeUnrolling(LoopPassManager &passes) {
    if (!lock_.empty())
      passes.addPass(EarlyUnrollingCheck({shared_from_this(), &notes_}));
  }

  /// At link time the hints are in the IR already.
  void startLink() {
    linking_ = true;
    ownsJam_ = enableJam();
  }

  void startFullLink(ModulePassManager &passes) {
    fullLink_ = true;
    startLink();
    passes.addPass(PassOf<Module>(
        [self = shared_from_this()](Module &module, auto &) { resolveTwins(module, self->notes_); }));
  }

  void beforeOptimizing(ModulePassManager &passes, ThinOrFullLTOPhase phase) {
    phase_ = phase;
    if (comingLink() == Link::Full && !lock_.empty())
      passes.addPass(PassOf<Module>([](Module &module, auto &) { makeTwins(module); }));
    if (!plan_) {
      // IR may have guards of its own, so this step does not depend on a lock.
      passes.addPass(
          FunctionsPass([self = shared_from_this(), link = comingLink()](Module &module, auto &analyses) {
            carryOutLockedGuards(module, analyses, self->options_, link, switchingOption, self->notes_);
          }));
      return;
    }
    passes.addPass(createModuleToFunctionPassAdaptor(LoopSimplifyPass()));
    passes.addPass(createModuleToFunctionPassAdaptor(LCSSAPass()));
    add(passes, &Steps::record);
  }

  void recheckAlone(ModulePassManager &passes) {
    linking_ = true;
    add(passes, &Steps::recheckAll);
  }

  void beforeVectorizing(FunctionPassManager &passes) {
    if (!idle())
      passes.addPass(PassOf<Function>{[self = shared_from_this()](Function &function, auto &analyses) {
        self->recheck(function, analyses);
      }});
  }

  void afterOptimizing(ModulePassManager &passes) {
    if (comingLink() == Link::None)
      passes.addPass(FunctionsPass(quietenCopies));
    else if (comingLink() == Link::Full)
      passes.addPass(FunctionsPass(keepShortLoopsScalar));
    finish(passes);
  }

  void finish(ModulePassManager &passes) {
    if (idle())
      return;
    if (phase_ == ThinOrFullLTOPhase::ThinLTOPreLink)
      add(passes, &Steps::recheckAll);
    add(passes, &Steps::end);
  }

  /// If only the lock enabled unroll-and-jam, the pass must skip other loops, whose pragmas were inert.
  [[nodiscard]] bool shouldRun(StringRef pass, const Any &unit) const {
    const Loop *const *nest = any_cast<const Loop *>(&unit);
    return !ownsJam_ || pass != release::pass::jam || !nest || hasLockedHint(**nest);
  }

private:
  using Action = void (Steps::*)(Module &, FunctionAnalysisManager &);

  [[nodiscard]] bool idle() const {
    return lock_.empty() && listOption.empty() && error_.empty() && !linking_;
  }

  void add(ModulePassManager &passes, Action action) {
    passes.addPass(PassOf<Module>{[self = shared_from_this(), action](Module &module, auto &analyses) {
      (*self.*action)(module,
                      analyses.template getResult<FunctionAnalysisManagerModuleProxy>(module).getManager());
    }});
  }

  [[nodiscard]] Link comingLink() const {
    if (phase_ == ThinOrFullLTOPhase::ThinLTOPreLink)
      return Link::Thin;
    return phase_ == ThinOrFullLTOPhase::FullLTOPreLink ? Link::Full : Link::None;
  }

  void begin(Module &module, FunctionAnalysisManager &analyses) {
    if (!error_.empty())
      module.getContext().emitError("looptune: " + error_);
    // flang names its file only in debug information.
    file_ = !isFortran(module) ? module.getSourceFileName() : "";
    if (file_.empty() && !module.debug_compile_units().empty())
      file_ = pathOf(**module.debug_compile_units_begin());
    if (!crateOption.empty())
      file_ = crateOption;
    const std::string file = file_.empty() || !crateOption.empty() ? file_ : pathInLock(file_, root_);
    const BuildTarget target(module, analyses, level_, pipeline_, replacedOption);
    if (!replacedOption.empty() && crateOption.empty()) {
      pinConditionalArithmetic(module);
      tieLoopsToHandedCode(module);
    }
    if (!handedOption.empty())
      handed_.choose(module, lock_, file, target);
    wrapSectionCopies(module, [&](const Function &function) {
      return !listOption.empty() ||
             any_of(lock_, [name = identityName(function) + sectionMark](const LockEntry &each) {
               return each.loop.function == name;
             });
    });
    if (!listOption.empty()) {
      listing_.loops = markLoops(module, file, target);
      remarks_.emplace(module.getContext());
    }
    if (plan_)
      keepRolled(module, *plan_);
    applyLock(module, lock_, file, target, analyses, notes_);
    noteOwnTags(module);
    noteErrnoUse(module);
    if (!restrictOption.empty())
      assumeRestrict(module, restrictOption);
    if (!handedOption.empty())
      handed_.dropRest(module);
    if (onlyListOption && lock_.empty())
      dropBodies(module);
  }

  void parkHints(Module &module, FunctionAnalysisManager &analyses) {
    parkRiskyHints(module, analyses, options_, comingLink() != Link::None);
  }

  void record(Module &module, FunctionAnalysisManager &analyses) {
    if (!lendOption.empty())
      lend(module, lendOption);
    if (plan_)
      addRecording(module, analyses, *plan_, listing_);
  }

  void recheck(Function &function, FunctionAnalysisManager &analyses) {
    if (none_of(analyses.getResult<LoopAnalysis>(function), [](Loop *nest) { return hasLockedHint(*nest); }))
      return;
    if (!remarks_ && !std::exchange(silenced_, true))
      silenceLockedHints(function.getContext());
    recheckHints(function, analyses, fullLink_ ? Link::Done : comingLink(), notes_);
  }

  void recheckAll(Module &module, FunctionAnalysisManager &analyses) {
    for (Function &function : module)
      if (!function.isDeclaration())
        recheck(function, analyses);
  }

  void end(Module &module, FunctionAnalysisManager & /*analyses*/) {
    if (!handedOption.empty())
      std::ofstream(handedOption) << encodeHandedCode(handed_.finish(module));
    restoreReplaceableFunctions(module);
    notes_.settle();
    listing_.withheld = notes_.withheld;
    listing_.spared = notes_.spared;
    if (listOption.empty())
      notes_.leaveEvidence(module, linking_, comingLink() != Link::None);
    notes_.print(file_);
    if (!remarks_)
      return;
    noteEffects(module, *remarks_, listing_.loops);
    listing_.effectsKnown = phase_ != ThinOrFullLTOPhase::ThinLTOPreLink;
    std::string error = remarks_->error;
    remarks_.reset();
    onlyListOption ? dropBodies(module) : spreadMarks(module);
    if (Error failed = writeToOutput(listOption, [&](raw_ostream &out) {
          out << encodeListing(listing_);
          return Error::success();
        }))
      error = toString(std::move(failed));
    if (!error.empty())
      module.getContext().emitError("looptune: " + error);
  }

  std::string level_ = "O3";
  std::string pipeline_;
  PipelineOptions options_;
  std::string file_;
  std::filesystem::path root_;
  Lock lock_;
  std::string error_;
  std::optional<RecordingPlan> plan_;
  ThinOrFullLTOPhase phase_ = ThinOrFullLTOPhase::None;
  bool linking_ = false;
  bool fullLink_ = false;
  bool ownsJam_ = false;
  bool silenced_ = false;
  Notes notes_;
  HandedPart handed_;
  Listing listing_;
  std::optional<Remarks> remarks_;
};

void registerSteps(PassBuilder &builder) {
  using Phase = ThinOrFullLTOPhase;
  const auto steps = std::make_shared<Steps>();
  builder.registerPipelineStartEPCallback(
      [steps, &builder](auto &passes, OptimizationLevel level) { steps->start(passes, level, &builder); });
  builder.registerPipelineEarlySimplificationEPCallback(
      [steps, &builder](auto &passes, OptimizationLevel level, Phase phase) {
        steps->beforeInlining(passes, level, phase, builder);
      });
  builder.registerLateLoopOptimizationsEPCallback(
      [steps](LoopPassManager &passes, auto) { steps->beforeUnrolling(passes); });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [steps](auto &passes, auto) { steps->startFullLink(passes); });
  builder.registerOptimizerEarlyEPCallback(
      [steps](auto &passes, auto, Phase phase) { steps->beforeOptimizing(passes, phase); });
  builder.registerVectorizerStartEPCallback(
      [steps](auto &passes, auto) { steps->beforeVectorizing(passes); });
  builder.registerOptimizerLastEPCallback(
      [steps](auto &passes, auto, auto) { steps->afterOptimizing(passes); });
  builder.registerFullLinkTimeOptimizationLastEPCallback(
      [steps](auto &passes, auto) { steps->afterOptimizing(passes); });
  if (PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks())
    callbacks->registerShouldRunOptionalPassCallback(
        [steps](StringRef pass, const Any &unit) { return steps->shouldRun(pass, unit); });

  builder.registerPipelineParsingCallback([steps](StringRef name, ModulePassManager &passes, auto /*inner*/) {
    const std::map<StringRef, OptimizationLevel> locks{
        {"looptune-lock", OptimizationLevel::O3},     {"looptune-lock<O1>", OptimizationLevel::O1},
        {"looptune-lock<O2>", OptimizationLevel::O2}, {"looptune-lock<O3>", OptimizationLevel::O3},
        {"looptune-lock<Os>", OptimizationLevel::Os}, {"looptune-lock<Oz>", OptimizationLevel::Oz}};
    if (const auto found = locks.find(name); found != locks.end())
      steps->start(passes, found->second, nullptr);
    else if (name == "looptune-recheck")
      steps->recheckAlone(passes);
    else
      return addNamedPass(name, passes);
    steps->finish(passes);
    return true;
  });
}

} // namespace
} // namespace looptune

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "LoopTune", LOOPTUNE_VERSION, looptune::registerSteps};
}
