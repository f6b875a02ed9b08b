#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/ir/catalog.h"
#include "passes/ir/pipeline.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

namespace looptune {

struct ReachedLoop {
  const LoopSite *site = nullptr;
  const llvm::Function *function = nullptr;
};

/// Maps each loop's key to its id, which is its index in `loops`.
std::map<LoopKey, unsigned> idsByKey(const std::vector<ReachedLoop> &loops);

/// A client's module, parsed and checked, with its loops listed.
class Submission {
public:
  /// Also sets the kernel's -mllvm options for the whole process. Throws Failure.
  static std::unique_ptr<Submission> parse(const v1::Kernel &kernel);

  [[nodiscard]] const v1::Kernel &kernel() const { return kernel_; }
  [[nodiscard]] bool isLifted() const { return !kernel_.nests().empty(); }
  [[nodiscard]] const llvm::Module &module() const { return *module_; }
  [[nodiscard]] const Pipeline &pipeline() const { return *pipeline_; }
  [[nodiscard]] const LoopCatalog &catalog() const { return *catalog_; }
  [[nodiscard]] const std::vector<std::string> &notes() const { return notes_; }

  /// The source loops that `entry` reaches, its own first. A loop's index is its id.
  [[nodiscard]] std::vector<ReachedLoop> loopsOf(const llvm::Function &entry) const;

private:
  explicit Submission(v1::Kernel kernel) : kernel_(std::move(kernel)) {}

  v1::Kernel kernel_;
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  std::unique_ptr<Pipeline> pipeline_;
  std::unique_ptr<LoopCatalog> catalog_;
  std::vector<std::string> notes_;
};

/// Returns the functions and loops that the request selects.
wire::Description describe(const Submission &submission);

/// Repairs invalid UTF-8, which paths and symbols may contain but Protobuf's strings must not.
std::string asText(llvm::StringRef bytes);

} // namespace looptune
