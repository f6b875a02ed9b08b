// A small ORC JIT that asks looptune for a hint, and attaches it to its own loop before it optimises.
#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <looptune/client.h>
#include <looptune/llvm.h>

using namespace llvm;

namespace {

constexpr const char *dotProduct = R"(
define i32 @dot(ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %at.a = getelementptr inbounds i8, ptr %a, i64 %i
  %at.b = getelementptr inbounds i8, ptr %b, i64 %i
  %x = load i8, ptr %at.a
  %y = load i8, ptr %at.b
  %wide.x = sext i8 %x to i32
  %wide.y = sext i8 %y to i32
  %product = mul i32 %wide.x, %wide.y
  %more = add i32 %sum, %product
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, 768
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
})";

Expected<unsigned> hint(Module &module, bool vectorizes) {
  looptune::v1::TuneRequest request;
  *request.mutable_kernel() = looptune::kernelOf(module);
  // The options must say how `optimize` compiles.
  request.mutable_kernel()->mutable_options()->set_no_loop_vectorize(!vectorizes);
  request.mutable_kernel()->mutable_options()->set_no_slp_vectorize(!vectorizes);
  const absl::StatusOr<looptune::Client> client = looptune::Client::connect({});
  const absl::StatusOr<looptune::v1::Answer> answer = client.ok() ? client->tune(request) : client.status();
  if (!answer.ok())
    return createStringError(std::string(answer.status().message()));
  return looptune::attachGuardedWinners(module, *answer);
}

void optimize(Module &module, TargetMachine &machine, bool vectorizes) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  PipelineTuningOptions options;
  options.LoopVectorization = options.SLPVectorization = vectorizes;
  PassBuilder builder(&machine, options);
  looptune::addGuardPass(builder);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3).run(module, modules);
}

} // namespace

/// With --scalar, LLVM vectorises only where a hint tells it to.
int main(int argc, char **argv) {
  const bool vectorizes = argc < 2 || StringRef(argv[1]) != "--scalar";
  const ExitOnError orExit("jit: ");
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  const auto machine = orExit(orExit(orc::JITTargetMachineBuilder::detectHost()).createTargetMachine());
  auto context = std::make_unique<LLVMContext>();
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseAssemblyString(dotProduct, problem, *context);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());

  const unsigned hinted = orExit(hint(*module, vectorizes));
  optimize(*module, *machine, vectorizes);
  outs() << *module->getFunction("dot");

  const auto jit = orExit(orc::LLJITBuilder().create());
  orExit(jit->addIRModule({std::move(module), std::move(context)}));
  const std::vector<signed char> twos(768, 2);
  const auto dot = orExit(jit->lookup("dot")).toPtr<int(const signed char *, const signed char *)>();
  outs() << "hinted loops: " << hinted << "\ndot: " << dot(twos.data(), twos.data()) << "\n";
}
