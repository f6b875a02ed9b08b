// How a program's loop nest becomes a kernel. The recording build chooses nests (sites.h) and lifts each into
// a module of its own. One copy of that module is written to disk. Another is instrumented and linked back
// into the program (recorder.h), where it records the memory that some calls touch. The worker joins the
// modules of all copies of a loop into one kernel (replay.h).
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Support/Error.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// A lifted module's entry, a recording::Nest, unpacks the frame and calls the body. Each of the two
/// functions is named by its prefix and the site's id.
constexpr llvm::StringLiteral nestPrefix = "looptune.nest.";
constexpr llvm::StringLiteral bodyPrefix = "looptune.body.";

using ValueNames = llvm::DenseMap<const llvm::Value *, std::string>;

/// A copy of one nest, with the functions that it calls, that refers to nothing else in its module.
struct LiftedNest {
  /// The loop must be in simplified and LCSSA form. Its module may have line tables but no other debug info.
  /// `targets` are the symbols of what it was seen to call through pointers.
  static LiftedNest of(llvm::Loop &nest, std::uint64_t site, llvm::FunctionAnalysisManager &analyses,
                       const ValueNames &names, llvm::ArrayRef<std::string> targets = {});

  /// Why there is no module; empty if there is.
  std::string refusal;
  std::unique_ptr<llvm::Module> module;
  llvm::Function *entry = nullptr;
  llvm::Function *body = nullptr;
  /// The program's values that make up the frame: those that the nest takes from its function, then globals.
  std::vector<llvm::Value *> inputs;
  llvm::StructType *frame = nullptr;
};

/// Why an instruction of a lifted nest cannot be traced, undone and replayed, or empty if it can. The text
/// completes a sentence that starts with "it", and ends with any remedy. The nest was lifted from `program`.
std::string obstacleIn(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo &library,
                       const llvm::Module &program);
/// Whether the instruction calls memcmp or bcmp, which read as many bytes as their last argument says.
bool comparesMemory(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo &library);

/// The module's function whose name has this prefix, or null.
llvm::Function *definitionOf(llvm::Module &lifted, llvm::StringRef prefix);
llvm::Error notLifted();

} // namespace looptune
