#pragma once

#include "daemon/worker/compile/submission.h"
#include "passes/extract/signature.h"
#include "passes/ir/remarks.h"
#include "passes/model/float_order.h"

#include <set>

namespace looptune {

/// The entry of Variant.restricted that stands for all the arrays that a lifted nest stores to.
constexpr const char *storedArrays = "what it stores to";

/// What the optimiser makes of one function's loops, with no hint added.
struct LoopStudies {
  /// `kernel` must still have its debug information, from which the models take their names.
  void analyse(const llvm::Module &kernel, llvm::StringRef entry, const std::vector<ReachedLoop> &loops,
               const Pipeline &pipeline, const Signature &signature, Shapes &shapes);

  /// Indexed by loop id.
  std::vector<wire::LoopStudy> studies;
  /// The kernel after the first half of the pipeline.
  std::unique_ptr<llvm::Module> simplified;
  /// The loops that still exist in `simplified`.
  std::set<LoopKey> surviving;
  /// The order of floating-point operations in each copy of each loop.
  std::multimap<LoopKey, FloatOrder> floatOrders;
  /// The loops whose unrolling before inlining could change a result, and those that LLVM does unroll then.
  std::set<LoopKey> nearFolding;
  std::set<LoopKey> unrolledEarly;
  /// What replaced each loop that the optimiser removed, or will remove since it uses only constants.
  std::map<LoopKey, std::string> replacements;
};

/// LLVM may copy an outer loop for the case that its inner loops are empty, and that copy says little of it.
std::vector<llvm::Loop *> fullestFirst(const llvm::LoopInfo &loops);

/// The model and the cost of a loop in a guarded copy, which has no names left.
wire::LoopStudy studyCopy(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

/// Compiles the variants of one function.
class Compiler {
public:
  /// Extracts the function and studies its loops. Throws Failure.
  static std::unique_ptr<Compiler> create(const Submission &submission, const wire::Open &request);

  [[nodiscard]] wire::Built compile(const wire::Job &job) const;
  /// The exact variant as an object that has its own data, for use outside the worker.
  [[nodiscard]] wire::Built compileAlone(const v1::Variant &variant) const;

  [[nodiscard]] const llvm::Function &entry() const { return entry_; }
  [[nodiscard]] const Signature &signature() const { return signature_; }
  [[nodiscard]] const std::vector<wire::LoopStudy> &studies() const { return studied_.studies; }

private:
  using Hints = std::map<LoopKey, Hint>;

  Compiler(const Submission &submission, const llvm::Function &entry, const CallFacts &facts)
      : pipeline_(submission.pipeline()), entry_(entry), loops_(submission.loopsOf(entry)), facts_(facts),
        signature_(entry, shapes_, facts) {}

  /// The kernel, with all its debug information.
  [[nodiscard]] std::unique_ptr<llvm::Module> extracted() const;
  [[nodiscard]] Hints hintsOf(const v1::Variant &variant) const;
  /// The source's hint on a loop that `hints` give another. Null for any other loop.
  [[nodiscard]] const Hint *writtenUnder(const llvm::Loop &loop, const Hints &hints) const;
  [[nodiscard]] bool canSkipSimplifying(const wire::Job &job, const Hints &hints) const;
  /// Whether the hint would affect the early full unroller, in the first half of the pipeline.
  [[nodiscard]] bool actsEarly(unsigned id, const Hint &hint) const;
  [[nodiscard]] std::unique_ptr<llvm::Module> hinted(const llvm::Module &from,
                                                     const v1::Variant &variant) const;
  [[nodiscard]] wire::Built compileVariant(const wire::Job &job, bool sharesData) const;
  [[nodiscard]] wire::Built estimatePlans(const wire::Job &job) const;
  [[nodiscard]] wire::Built compileSurvey() const;
  [[nodiscard]] wire::Built compileSupport(wire::Job::Product product) const;
  void noteEffects(llvm::Module &optimized, const Remarks &remarks, const wire::Job &job,
                   wire::Built &built) const;

  const Pipeline &pipeline_;
  const llvm::Function &entry_;
  std::vector<ReachedLoop> loops_;
  CallFacts facts_;
  Shapes shapes_;
  Signature signature_;
  /// The unoptimised kernel, with no debug information other than line tables.
  std::unique_ptr<llvm::Module> kernel_;
  LoopStudies studied_;
};

/// Turns a copy of the kernel into the data module, which owns the kernel's globals and their constructors.
void exportData(llvm::Function &entry);
/// Makes an optimised variant of `original` use the data module's globals. Returns the writable ones' names.
std::vector<std::string> importData(llvm::Module &variant, const llvm::Module &original);

} // namespace looptune
