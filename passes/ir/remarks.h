#pragma once

#include "passes/ir/catalog.h"

namespace looptune {

/// What LLVM did to a loop. Counts are 0 where it did nothing.
struct LoopEffect {
  unsigned width = 0;
  unsigned interleave = 0;
  unsigned unroll = 0;
  unsigned jam = 0;
  bool fullyUnrolled = false;
  bool distributed = false;
  std::vector<std::string> obstacles;
  /// Whether the vectoriser declined for a reason that a forced width may not overcome.
  bool blocked = false;
  /// The library function that took over a deleted loop's work.
  std::string idiom;
  /// The text of the -Wpass-failed warning that the user's compiler would give.
  std::string failure;
};

/// Gathers a context's optimisation remarks and errors for as long as it lives.
class Remarks {
public:
  explicit Remarks(llvm::LLVMContext &context);
  Remarks(const Remarks &) = delete;
  Remarks &operator=(const Remarks &) = delete;
  ~Remarks();

  std::map<LoopKey, LoopEffect> effects;
  /// The first error that LLVM reported.
  std::string error;

private:
  llvm::LLVMContext &context_;
  std::unique_ptr<llvm::DiagnosticHandler> previous_;
};

} // namespace looptune
