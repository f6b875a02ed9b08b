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

/// Optimises and generates code as clang does under the same options.
class Pipeline {
public:
  enum class Output : std::uint8_t { Object, Assembly, QuickObject };
  using Observer = std::function<void(llvm::Function &)>;

  static llvm::Expected<Pipeline> create(const llvm::Triple &triple, PipelineOptions options);
  Pipeline(Pipeline &&) noexcept;
  ~Pipeline();

  /// Runs the whole pipeline. `beforeVectorizer` sees each function as the loop vectoriser will.
  void run(llvm::Module &module, const Observer &beforeVectorizer) const;
  /// Runs the first half of the pipeline, which inlines and simplifies.
  void simplify(llvm::Module &module, bool unroll = true) const;
  /// Runs the second half of the pipeline, which vectorises and unrolls.
  void optimize(llvm::Module &module, const Observer &beforeVectorizer) const;
  /// Runs passes written as for `opt`, then lets `inspect` query analyses.
  void runPasses(llvm::Module &module, llvm::StringRef passes,
                 const std::function<void(llvm::FunctionAnalysisManager &)> &inspect = {}) const;

  [[nodiscard]] std::string emit(llvm::Module &module, Output output) const;

  [[nodiscard]] const llvm::TargetMachine &machine() const { return *machine_; }

private:
  Pipeline(PipelineOptions options, std::unique_ptr<llvm::TargetMachine> machine);

  PipelineOptions options_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

} // namespace looptune
