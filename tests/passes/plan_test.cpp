#include "passes/transform/region/canonical.h"
#include "passes/transform/schedule/schedule.h"
#include "tests/support/kernels.h"

#include <gtest/gtest.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>

namespace looptune {
namespace {

using Kind = Step::Kind;

/// A function `f` in the form in which a guarded copy is planned.
class Prepared {
public:
  explicit Prepared(const std::string &body) {
    const std::string bitcode =
        runClang("#define EACH(index) for (long index = 0; index == 0 || index < n; index++)\n"
                 "long f(float *restrict c, const float *a, const int *at, long n) {" +
                     body + " return 0; }",
                 {"-O2", "-flto=thin", "-emit-llvm", "-c"});
    llvm::SMDiagnostic problem;
    module_ = llvm::parseIR(llvm::MemoryBufferRef(bitcode, ""), problem, context_);
    builder_.registerLoopAnalyses(loops_);
    builder_.registerFunctionAnalyses(analyses);
    builder_.registerCGSCCAnalyses(components_);
    builder_.registerModuleAnalyses(modules_);
    builder_.crossRegisterProxies(loops_, analyses, components_, modules_);
    modules_.getResult<llvm::FunctionAnalysisManagerModuleProxy>(*module_);
    prepareNests(function(), analyses);
  }

  llvm::Function &function() { return *module_->getFunction("f"); }

  std::string text() {
    std::string text;
    llvm::raw_string_ostream(text) << *module_;
    return text;
  }

  /// `loop` counts in preorder.
  OrRefusal<Plan> plan(Kind kind, unsigned loop, unsigned size) {
    const Model model(function(), analyses);
    return looptune::plan(model,
                          {Step{kind, model.get<llvm::LoopAnalysis>().getLoopsInPreorder()[loop], size}});
  }

private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  llvm::PassBuilder builder_;
  llvm::LoopAnalysisManager loops_;

public:
  llvm::FunctionAnalysisManager analyses;

private:
  llvm::CGSCCAnalysisManager components_;
  llvm::ModuleAnalysisManager modules_;
};

constexpr const char *columns = "EACH(i) { float sum = 0; EACH(j) sum += a[j * n + i]; c[i] = sum; }";
constexpr const char *transposed = "EACH(i) EACH(j) c[j * n + i] = a[i * n + j];";

TEST(Plan, ChangesNoIrUntilItIsEmitted) {
  for (const auto &[body, kind, size] : std::initializer_list<std::tuple<const char *, Kind, unsigned>>{
           {columns, &Settings::outerWidth, 8},
           {columns, &Settings::outerJam, 4},
           {columns, &Settings::interchange, 0},
           {transposed, &Settings::interchange, 0},
           {transposed, &Settings::tile, 32},
           {"EACH(i) { float sum = 0; for (int k = at[i]; k < at[i + 1]; k++) sum += a[k]; c[i] = sum; }",
            &Settings::outerWidth, 4},
           {"EACH(i) if (at[i] == 7) return i;", &Settings::searchWidth, 16},
           {"EACH(i) c[i] = a[i] * a[i]; float sum = 0; EACH(i) sum += c[i + 1]; return sum;",
            &Settings::fuse, 2}}) {
    SCOPED_TRACE(body);
    Prepared nest(body);
    const std::string before = nest.text();
    OrRefusal<Plan> plan = nest.plan(kind, 0, size);
    ASSERT_TRUE(plan) << plan.refusal().text();
    EXPECT_EQ(nest.text(), before);
    plan->emit(nest.analyses);
    EXPECT_NE(nest.text(), before);
    EXPECT_FALSE(llvm::verifyFunction(nest.function(), &llvm::errs()));
  }
}

TEST(Plan, RefusesWithACodeAndChangesNoIr) {
  for (const auto &[body, kind, expected] :
       std::initializer_list<std::tuple<const char *, Kind, const Cause *>>{
           {"float sum = 0; EACH(i) EACH(j) sum += a[i * n + j]; *c = sum;", &Settings::outerWidth,
            &cause::serial},
           {"EACH(i) for (long j = 0; j < i; j++) c[i] += a[j];", &Settings::outerJam, &cause::diverges},
           {"EACH(i) c[i] += a[i];", &Settings::fuse, &cause::noSiblings}}) {
    SCOPED_TRACE(body);
    Prepared nest(body);
    const std::string before = nest.text();
    OrRefusal<Plan> plan = nest.plan(kind, 0, 4);
    ASSERT_FALSE(plan);
    EXPECT_STREQ(plan.refusal().cause->code, expected->code);
    EXPECT_EQ(nest.text(), before);
  }
}

} // namespace
} // namespace looptune
