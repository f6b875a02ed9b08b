// A lock's hints go on at the start of the pipeline, as pragmas do. Each comes with a tag that says what it
// may assume, so that whatever runs the vectoriser, compiler or linker, can check it again without the lock.
#pragma once

#include "passes/hint/listing.h"
#include "passes/plugin/target.h"

#include <llvm/IR/PassManager.h>

#include <map>
#include <set>

namespace llvm {
class Loop;
class ScalarEvolution;
} // namespace llvm

namespace looptune {

/// Says once for each module, on standard error, what was left out. It is no warning, for -Werror's sake.
struct Notes {
  /// A hint that every copy of the file's own loop was spared counts as withheld.
  void settle();
  void print(const std::string &file);

  /// As in Listing.
  std::map<std::string, std::string> withheld;
  std::map<std::string, std::string> spared;
  /// The places of the hints that were tuned in this file, and of those that some copy has kept.
  std::set<std::string> own;
  std::set<std::string> reached;
  LockOutcome outcome = LockOutcome::Plain;
};

/// The kind of LTO that is still to come, after which a call may turn into anything. Done is for the link of
/// full LTO, where loops come by the vectoriser a second time.
enum class Link : std::uint8_t { None, Thin, Full, Done };

/// `file` is the module's source as the lock has it.
void applyLock(llvm::Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
               llvm::FunctionAnalysisManager &analyses, Notes &notes);

/// Where unrolling early could change what is folded, takes the hints off until recheckHints. Every copy is
/// then inlined and simplified as in a plain build, and can be judged by itself.
void parkWhereFolded(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, bool links);

/// Notes a copy whose parked hint would have mattered to the first unroller.
void noteEarlyUnrolling(const llvm::Loop &loop, llvm::ScalarEvolution &evolution, Notes &notes);

/// Takes back each hint that would now assume more than its entry allows.
void recheckHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses, Link link, Notes &notes);

/// Exact in floating point, that is. The second returns their places.
bool hasExactHint(llvm::Function &function);
std::vector<std::string> takeBackExactHints(llvm::Function &function);

/// Whether the loop's hint, or that of a loop inside it, is from a lock.
bool hasLockedHint(const llvm::Loop &nest);

} // namespace looptune
