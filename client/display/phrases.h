// What the reports have in common: the parts of an answer in words, and the trials that they show.
#pragma once

#include "looptune/v1/service.pb.h"

#include <map>
#include <set>

namespace looptune {

/// Control characters, which a name or path could smuggle to a terminal, become '?'. Newlines stay.
std::string printable(std::string text);

std::string describeCompilation(const v1::Answer &answer);
std::string describeCompilation(const v1::Compilation &compilation, const v1::Machine &machine);
std::string describePlace(const v1::FunctionReport &function, const v1::Loop &loop);
std::string describeTime(double nanoseconds);
/// Lists the workload's scalar inputs, or with `buffers` its buffers.
std::string describeInputs(const v1::WorkloadReport &workload, bool buffers);
std::string describeEffect(const v1::Effect &effect);
std::string describeSpeedup(const v1::Speedup &speedup);
std::string describeRange(const v1::Verdict &verdict);
/// The size at which a winner is slowest, if it loses there. Otherwise empty.
std::string describeLoss(const v1::Verdict &verdict);
/// The conditions under which a winner gains much less.
std::vector<std::string> describeShortfalls(const v1::Measurement &measurement);
/// What a winner assumes, or that it is bit-identical.
std::string describeSafety(const v1::Loop &loop, const v1::Verdict &verdict);
/// What a guard tests, and on a second line what it costs.
std::string describeGuard(const v1::Guard &guard);
std::string describeGuardCost(const v1::Guard &guard);
/// Names the branches that no check took; empty if there are none. `inputs` says what the checks ran on.
std::string describeMissedBranches(const v1::BranchCoverage &coverage,
                                   const char *inputs = "input of the checks");
/// Whether a lock would hold other hints for the function than its source could.
bool lockDiffers(const v1::FunctionReport &function);
/// Summarises the hint on the loop that the trial was made for, and then those on other loops.
std::string describeHint(const v1::FunctionReport &function, const v1::Trial &trial);
/// `emit` is pragma, fortran, llvm, julia or lock. A hint that has no such spelling is given as metadata.
std::string spell(const v1::Annotation &annotation, const std::string &emit);
/// For a loop that no pragma can reach.
std::string spellForLibrary(const v1::Annotation &annotation);
/// Gives the edit's place and what became of it.
std::string describeEdit(const v1::SourceEdit &edit);
/// The same without the place, for a file's report. With `diff` the edit went into a patch.
std::string describeApplying(const v1::SourceEdit &edit, bool diff);
std::vector<std::string> describeLockUpdate(const v1::LockUpdate &lock);
std::string describeSandbox(const v1::Sandbox &sandbox);
const char *describeKind(v1::Verdict::Kind kind);

/// The loop's trials that the search timed and that need nothing of the user, the best first.
std::vector<const v1::Trial *> rankedTrials(const v1::FunctionReport &function, const v1::LoopReport &loop);

/// The best search speed-up at each width and interleave count that LLVM really used.
struct HeatMap {
  HeatMap(const v1::FunctionReport &function, const v1::LoopReport &loop);

  std::set<unsigned> widths;
  std::set<unsigned> interleaves;
  std::map<std::pair<unsigned, unsigned>, double> cells;
  std::pair<unsigned, unsigned> byDefault;
};

} // namespace looptune
