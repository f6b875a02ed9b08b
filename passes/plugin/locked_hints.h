// A lock's hints are attached at the start of the pipeline, as pragmas are. Each has a tag that says what it
// may assume, so that the compiler or linker that runs the vectoriser can recheck it without the lock.
#pragma once

#include "passes/ir/pipeline.h"
#include "passes/model/refusal.h"
#include "passes/plugin/notes.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

/// The kind of LTO that is still to come, which may inline any call. Done means the link step of full LTO,
/// where loops pass the vectoriser a second time.
enum class Link : std::uint8_t { None, Thin, Full, Done };

/// Whether the loop, or a function that it calls, has relaxed floating point or calls vector maths.
bool relaxesFloatingPoint(const llvm::Loop &loop, const llvm::TargetLibraryInfo &library);

/// Carries out the module's guards. Under ThinLTO, the exact ones are left for the linker. Then takes back
/// each exact hint of LLVM's that would settle an open choice otherwise than the plain build.
void carryOutLockedGuards(llvm::Module &module, llvm::FunctionAnalysisManager &analyses,
                          const PipelineOptions &pipeline, Link link, bool switches, Notes &notes);

/// Takes back each hint that would now assume more than its entry allows.
void recheckHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses, Link link, Notes &notes);

/// Whether a loop of the function has an exact hint: one whose lock entry does not allow reassociation.
bool hasExactHint(llvm::Function &function);
/// Restores the source's own hint on each loop that has an exact one. Returns the places of those hints.
std::vector<std::string> takeBackExactHints(llvm::Function &function);

/// Whether the loop's hint, or that of a loop inside it, is from a lock.
bool hasLockedHint(const llvm::Loop &nest);

/// Suppresses LLVM's warnings about hints from a lock. The user did not write those hints, and one that suits
/// the hot copies of a loop may well fail on a cold copy.
void silenceLockedHints(llvm::LLVMContext &context);

} // namespace looptune
