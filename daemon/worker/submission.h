#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/catalog.h"
#include "passes/pipeline.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

namespace looptune {

struct ReachedLoop {
  const LoopSite *site = nullptr;
  const llvm::Function *function = nullptr;
};

/// A client's module, parsed and checked, with its loops listed.
class Submission {
public:
  explicit Submission(const v1::Kernel &kernel);

  [[nodiscard]] const v1::Kernel &kernel() const { return kernel_; }
  [[nodiscard]] bool isLifted() const { return !kernel_.nests().empty(); }
  [[nodiscard]] const llvm::Module &module() const { return *module_; }
  [[nodiscard]] const Pipeline &pipeline() const { return pipeline_; }
  [[nodiscard]] const LoopCatalog &catalog() const { return catalog_; }
  [[nodiscard]] const std::vector<std::string> &notes() const { return notes_; }

  /// The source loops that `entry` reaches, its own first. A loop's index is its id.
  [[nodiscard]] std::vector<ReachedLoop> loopsOf(const llvm::Function &entry) const;

private:
  v1::Kernel kernel_;
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  Pipeline pipeline_;
  LoopCatalog catalog_;
  std::vector<std::string> notes_;
};

/// The functions and loops that the request means.
wire::Description describe(const Submission &submission);

/// Protobuf's strings must be UTF-8; paths and symbols need not be.
std::string asText(llvm::StringRef bytes);

} // namespace looptune
