// A lock's hints are attached at the start of the pipeline, as pragmas are. Each has a tag that says what it
// may assume, so that the compiler or linker that runs the vectoriser can recheck it without the lock.
#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/llvm_fwd.h"
#include "passes/plugin/target.h"

#include <set>

namespace looptune {

/// Reports unapplied hints on standard error, once a module. It is not a warning, so -Werror is unaffected.
struct Notes {
  /// Counts a hint that was tuned in this file as withheld if every copy of its loop was spared.
  void settle();
  void print(const std::string &file);

  /// These two become Listing::withheld and Listing::spared.
  std::map<std::string, std::string> withheld;
  std::map<std::string, std::string> spared;
  /// The places of the hints that were tuned in this file, and of those that some copy has kept.
  std::set<std::string> own;
  std::set<std::string> reached;
  LockOutcome outcome = LockOutcome::Plain;
};

/// The kind of LTO that is still to come, which may inline any call. Done means the link step of full LTO,
/// where loops pass the vectoriser a second time.
enum class Link : std::uint8_t { None, Thin, Full, Done };

/// Attaches the lock's hints to the loops that they name. `file` is the module's source path in the lock.
void applyLock(llvm::Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
               llvm::FunctionAnalysisManager &analyses, Notes &notes);

/// Takes hints off until recheckHints wherever early unrolling could change constant folding. Every copy of
/// the loop is then inlined and simplified as in a plain build, and can be judged by itself.
void parkWhereFolded(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, bool links);

/// Notes a copy whose parked hint would have mattered to the first unroller.
void noteEarlyUnrolling(const llvm::Loop &loop, llvm::ScalarEvolution &evolution, Notes &notes);

/// Carries out the module's guards. Under ThinLTO, those that cannot be judged yet are left for the linker.
void carryOutLockedGuards(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, Link link,
                          Notes &notes);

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
