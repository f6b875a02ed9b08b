#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>
#include <llvm/Support/Error.h>

namespace looptune {

/// The compiler flags that affect optimisation. The fields mirror v1::CompileOptions.
struct PipelineOptions {
  unsigned speed = 3;
  unsigned size = 0;
  std::string cpu;
  std::string features;
  bool vectorizeLoops = true;
  bool vectorizeSlp = true;
  bool unroll = true;
  bool interchange = false;
  std::string vectorLibrary;
  bool fuseAcrossStatements = false;
  unsigned loopAlignment = 0;
};

/// The options that gave a loop optimisation pipeline, from its text. Empty text gives the level's defaults.
PipelineOptions optionsBehind(llvm::StringRef pipeline, unsigned speed, unsigned size);

/// Enables unroll-and-jam in pipelines built from now on. Returns false if the user's flags already had.
bool enableJam();

/// Optimises and generates code as clang does under the same options.
class Pipeline {
public:
  enum class Output : std::uint8_t { Object, Assembly, QuickObject };
  /// What the caller adds to the pipeline, at the points at which the compiler plugin acts.
  struct Hooks {
    /// Runs between the two halves, and may change the module.
    std::function<void(llvm::Module &, llvm::FunctionAnalysisManager &)> beforeOptimizing;
    /// Sees each function as the loop vectoriser will.
    std::function<void(llvm::Function &)> beforeVectorizer;
    /// Runs after the second half, and may change the module.
    std::function<void(llvm::Module &, llvm::FunctionAnalysisManager &)> afterOptimizing;
  };

  static llvm::Expected<Pipeline> create(const llvm::Triple &triple, PipelineOptions options);
  Pipeline(Pipeline &&) noexcept;
  ~Pipeline();

  void run(llvm::Module &module, const Hooks &hooks) const;
  /// Runs the first half of the pipeline, which inlines and simplifies.
  void simplify(llvm::Module &module, bool unroll = true) const;
  /// Runs the second half of the pipeline, which vectorises and unrolls.
  void optimize(llvm::Module &module, const Hooks &hooks) const;
  /// Runs passes written as for `opt`, then lets `inspect` query analyses.
  void runPasses(llvm::Module &module, llvm::StringRef passes,
                 const std::function<void(llvm::FunctionAnalysisManager &)> &inspect = {}) const;

  [[nodiscard]] std::string emit(llvm::Module &module, Output output) const;

  [[nodiscard]] const PipelineOptions &options() const { return options_; }
  [[nodiscard]] const llvm::TargetMachine &machine() const { return *machine_; }

private:
  Pipeline(PipelineOptions options, std::unique_ptr<llvm::TargetMachine> machine);

  PipelineOptions options_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

} // namespace looptune
