#pragma once

#include "daemon/worker/submission.h"
#include "passes/model/float_order.h"
#include "passes/remarks.h"
#include "passes/signature.h"

#include <set>

namespace looptune {

/// In Variant.restricted: all that a lifted nest stores to.
constexpr const char *storedArrays = "what it stores to";

/// What the optimiser makes of one function's loops, with no hint added.
struct LoopStudies {
  /// Takes `kernel` with its debug information, from which the models get their names.
  LoopStudies(const llvm::Module &kernel, llvm::StringRef entry, const std::vector<ReachedLoop> &loops,
              const Pipeline &pipeline, const Signature &signature, Shapes &shapes);

  /// By id.
  std::vector<wire::LoopStudy> studies;
  /// The kernel after the first half of the pipeline.
  std::unique_ptr<llvm::Module> simplified;
  /// The loops that are still there.
  std::set<LoopKey> surviving;
  /// Of each copy of each loop.
  std::multimap<LoopKey, FloatOrder> floatOrders;
  /// The loops whose unrolling before the inliner could change some rounding, and those that LLVM unrolls
  /// then.
  std::set<LoopKey> nearFolding;
  std::set<LoopKey> unrolledEarly;
  /// What took the place of loops that are gone, or will if they compute from constants alone.
  std::map<LoopKey, std::string> replacements;
};

/// Compiles the variants of one function.
class Compiler {
public:
  Compiler(const Submission &submission, const std::string &linkageName);

  [[nodiscard]] wire::Built compile(const wire::Job &job) const;

  [[nodiscard]] const llvm::Function &entry() const { return entry_; }
  [[nodiscard]] const Signature &signature() const { return signature_; }
  [[nodiscard]] const std::vector<wire::LoopStudy> &studies() const { return studied_->studies; }

private:
  using Hints = std::map<LoopKey, Hint>;

  [[nodiscard]] Hints hintsOf(const v1::Variant &variant) const;
  [[nodiscard]] bool canSkipSimplifying(const wire::Job &job, const Hints &hints) const;
  /// Whether the hint would matter to the first unroller.
  [[nodiscard]] bool actsEarly(unsigned id, const Hint &hint) const;
  [[nodiscard]] std::unique_ptr<llvm::Module> hinted(const llvm::Module &from,
                                                     const v1::Variant &variant) const;
  [[nodiscard]] wire::Built compileVariant(const wire::Job &job) const;
  [[nodiscard]] wire::Built compileSupport(wire::Job::Product product) const;
  void noteEffects(llvm::Module &optimized, const Remarks &remarks, const wire::Job &job,
                   v1::Trial &trial) const;

  const Pipeline &pipeline_;
  const llvm::Function &entry_;
  std::vector<ReachedLoop> loops_;
  Shapes shapes_;
  Signature signature_;
  /// Unoptimised, with line tables for its only debug information.
  std::unique_ptr<llvm::Module> kernel_;
  std::unique_ptr<LoopStudies> studied_;
};

} // namespace looptune
