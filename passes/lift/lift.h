// From a program's nest to a kernel. The recording build chooses sites (sites.h) and lifts each into a module
// of its own. One copy of that is written out. Another is traced and linked back in (recorder.h), where it
// notes what some calls touch. The worker joins the modules of a loop's copies into one kernel (replay.h).
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/PassManager.h>

#include <memory>

namespace llvm {
class Loop;
class StructType;
class Value;
} // namespace llvm

namespace looptune {

/// A lifted module has a recording::Nest of this name and its site's id, which unpacks the frame and calls
/// the body.
constexpr llvm::StringLiteral nestPrefix = "looptune.nest.";
constexpr llvm::StringLiteral bodyPrefix = "looptune.body.";

using ValueNames = llvm::DenseMap<const llvm::Value *, std::string>;

/// A copy of one nest, with the functions that it calls, that refers to nothing else in its module.
struct LiftedNest {
  /// The loop must be in simplified and LCSSA form, and its module have line tables at most.
  LiftedNest(llvm::Loop &nest, std::uint64_t site, llvm::FunctionAnalysisManager &analyses,
             const ValueNames &names);
  LiftedNest(LiftedNest &&) noexcept;
  ~LiftedNest();

  /// Why there is no module; empty if there is.
  std::string refusal;
  std::unique_ptr<llvm::Module> module;
  llvm::Function *entry = nullptr;
  llvm::Function *body = nullptr;
  /// The program's values that make up the frame: those that the nest takes from its function, then globals.
  std::vector<llvm::Value *> inputs;
  llvm::StructType *frame = nullptr;
};

} // namespace looptune
