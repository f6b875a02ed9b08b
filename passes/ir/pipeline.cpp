#include "passes/ir/pipeline.h"

#include "passes/ir/passes.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace looptune {
namespace {

OptimizationLevel levelOf(const PipelineOptions &options) {
  if (options.size > 0)
    return options.size == 1 ? OptimizationLevel::Os : OptimizationLevel::Oz;
  if (options.speed == 1)
    return OptimizationLevel::O1;
  return options.speed == 2 ? OptimizationLevel::O2 : OptimizationLevel::O3;
}

PipelineTuningOptions tuningOf(const PipelineOptions &options) {
  PipelineTuningOptions tuning;
  tuning.LoopUnrolling = options.unroll;
  tuning.LoopInterleaving = options.unroll;
  tuning.LoopInterchange = options.interchange;
  tuning.LoopVectorization = options.vectorizeLoops;
  tuning.SLPVectorization = options.vectorizeSlp;
  return tuning;
}

/// A pass builder with its analysis managers, good for one module.
struct Passes {
  Passes(TargetMachine &machine, const PipelineOptions &options, const Pipeline::Hooks &hooks = {})
      : library(machine.getTargetTriple(), machine.Options.VecLib),
        builder(&machine, tuningOf(options), std::nullopt, &callbacks) {
    optNone.registerCallbacks(callbacks);
    if (hooks.beforeOptimizing)
      builder.registerOptimizerEarlyEPCallback([&hooks](ModulePassManager &passes, auto, auto) {
        passes.addPass(FunctionsPass(hooks.beforeOptimizing));
      });
    if (hooks.afterOptimizing)
      builder.registerOptimizerLastEPCallback([&hooks](ModulePassManager &passes, auto, auto) {
        passes.addPass(FunctionsPass(hooks.afterOptimizing));
      });
    if (hooks.beforeVectorizer)
      callbacks.registerBeforeNonSkippedPassCallback([&hooks](StringRef pass, const Any &unit) {
        if (pass == release::pass::vectorizer)
          hooks.beforeVectorizer(const_cast<Function &>(**any_cast<const Function *>(&unit)));
      });
    functions.registerPass([&] { return TargetLibraryAnalysis(library); });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, graphs, modules);
  }

  TargetLibraryInfoImpl library;
  PassInstrumentationCallbacks callbacks;
  OptNoneInstrumentation optNone{false};
  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager graphs;
  ModuleAnalysisManager modules;
};

} // namespace

PipelineOptions optionsBehind(StringRef pipeline, unsigned speed, unsigned size) {
  const auto has = [&](StringRef part) { return pipeline.empty() ? speed > 1 : pipeline.contains(part); };
  return {.speed = speed,
          .size = size,
          .vectorizeLoops = has(release::pass::vectorizesUnasked),
          .vectorizeSlp = has(release::pass::slpVectorizer),
          .unroll = has(release::pass::interleavesUnasked),
          .interchange = pipeline.contains(release::pass::interchange)};
}

bool enableJam() {
  static const bool byUs = [] {
    auto &option = *static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(release::jamOption));
    return !std::exchange(option.getValue(), true);
  }();
  return byUs;
}

Pipeline::Pipeline(PipelineOptions options, std::unique_ptr<TargetMachine> machine)
    : options_(std::move(options)), machine_(std::move(machine)) {}
Pipeline::Pipeline(Pipeline &&) noexcept = default;
Pipeline::~Pipeline() = default;

Expected<Pipeline> Pipeline::create(const Triple &triple, PipelineOptions options) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);

  const auto library = StringSwitch<std::optional<VectorLibrary>>(options.vectorLibrary)
                           .Cases({"", "none"}, VectorLibrary::NoLibrary)
                           .Case("libmvec", VectorLibrary::LIBMVEC)
                           .Case("SVML", VectorLibrary::SVML)
                           .Case("AMDLIBM", VectorLibrary::AMDLIBM)
                           .Default(std::nullopt);
  if (!library)
    return createStringError("the vector library '" + options.vectorLibrary + "' is not supported");

  TargetOptions codegen;
  codegen.VecLib = *library;
  codegen.UseInitArray = true;
  codegen.LoopAlignment = options.loopAlignment;
  codegen.AllowFPOpFusion = options.fuseAcrossStatements ? FPOpFusion::Fast : FPOpFusion::Standard;
  codegen.MCOptions.AsmVerbose = true;
  std::unique_ptr<TargetMachine> machine(
      target->createTargetMachine(triple, options.cpu, options.features, codegen, Reloc::PIC_,
                                  CodeModel::Small, static_cast<CodeGenOptLevel>(options.speed)));
  return Pipeline(std::move(options), std::move(machine));
}

void Pipeline::run(Module &module, const Hooks &hooks) const {
  Passes passes(*machine_, options_, hooks);
  passes.builder.buildPerModuleDefaultPipeline(levelOf(options_)).run(module, passes.modules);
}

void Pipeline::simplify(Module &module, bool unroll) const {
  PipelineOptions options = options_;
  options.unroll &= unroll;
  Passes passes(*machine_, options);
  passes.builder.buildModuleSimplificationPipeline(levelOf(options), ThinOrFullLTOPhase::None)
      .run(module, passes.modules);
}

void Pipeline::optimize(Module &module, const Hooks &hooks) const {
  Passes passes(*machine_, options_, hooks);
  passes.builder.buildModuleOptimizationPipeline(levelOf(options_), ThinOrFullLTOPhase::None)
      .run(module, passes.modules);
}

void Pipeline::runPasses(Module &module, StringRef passes,
                         const std::function<void(FunctionAnalysisManager &)> &inspect) const {
  Passes setup(*machine_, options_);
  ModulePassManager manager;
  if (Error error = setup.builder.parsePassPipeline(manager, passes))
    reportFatalInternalError(std::move(error));
  manager.run(module, setup.modules);
  if (inspect)
    inspect(setup.functions);
}

std::string Pipeline::emit(Module &module, Output output) const {
  // Subtargets keep the optimisation level that they were made at, so QuickObject needs its own machine.
  std::unique_ptr<TargetMachine> quick;
  if (output == Output::QuickObject)
    quick.reset(machine_->getTarget().createTargetMachine(machine_->getTargetTriple(), options_.cpu,
                                                          options_.features, machine_->Options, Reloc::PIC_,
                                                          CodeModel::Small, CodeGenOptLevel::None));
  TargetMachine &machine = quick ? *quick : *machine_;
  const TargetOptions &codegen = machine.Options;

  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  {
    legacy::PassManager passes;
    passes.add(createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
    passes.add(
        new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(machine.getTargetTriple(), codegen.VecLib)));
    passes.add(new RuntimeLibraryInfoWrapper(machine.getTargetTriple(), codegen.ExceptionModel,
                                             codegen.FloatABIType, codegen.EABIVersion, "", codegen.VecLib));
    const auto type =
        output == Output::Assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
      reportFatalInternalError("this LLVM cannot generate code for its own host");
    passes.run(module);
  }
  return std::string(bytes);
}

} // namespace looptune
