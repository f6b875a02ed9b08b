#include "passes/plugin/apply_lock.h"

#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/plugin/locked_hints.h"
#include "passes/plugin/tag.h"
#include "passes/transform/guard/cpu_cases.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

/// Why an entry for one of the module's functions was not applied; empty if that is not worth a note. `tuned`
/// holds the targets for which the lock has entries with this LLVM.
std::string whyNot(const LockEntry &entry, const std::set<std::string> &tuned, const std::string &target) {
  if (entry.isFor(target) && entry.llvm == llvmVersion())
    return "the loop has changed";
  if (tuned.contains(target))
    return "";
  if (entry.isFor(target))
    return "it was tuned with LLVM " + entry.llvm + ", and this is " + llvmVersion();
  return "it was tuned for '" + entry.target + "', and this build is for '" + target + "'";
}

} // namespace

void applyLock(Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
               FunctionAnalysisManager &analyses, Notes &notes) {
  const std::string llvm = llvmVersion();
  std::multimap<StringRef, const LockEntry *> byFunction;
  std::set<std::string> tuned;
  for (const LockEntry &entry : lock) {
    byFunction.emplace(entry.loop.function, &entry);
    if (entry.llvm == llvm)
      tuned.insert(entry.target);
  }
  const auto entriesOf = [&](const Function &function) {
    return make_second_range(make_range(byFunction.equal_range(identityName(function))));
  };

  // Many programs have a main, so only an inline function is the same one in another file.
  std::map<const LockEntry *, std::string> due;
  const auto wanted = [&](const Function &function) {
    for (const LockEntry *entry : entriesOf(function))
      if (function.isWeakForLinker() || entry->loop.file == file || file.empty())
        due[entry] = target.of(function);
    return !entriesOf(function).empty();
  };
  // One file may be compiled in several ways, each with an entry of its own for a loop.
  std::set<std::pair<std::string, std::string>> applied;
  DenseMap<const BasicBlock *, const Hint *> byHeader;
  forEachIdentity(module, file, wanted, [&](Loop &loop, const LoopIdentity &identity) {
    Function &function = *loop.getHeader()->getParent();
    for (const LockEntry *entry : entriesOf(function)) {
      if (!identity.isMeantBy(entry->loop, isInternal(function)) || !entry->isFor(target.of(function)) ||
          entry->llvm != llvm ||
          (findOptionMDForLoop(&loop, lockedKey) && (entry->onlyOn == 0 || !hasCpuCase(loop))))
        continue;
      applied.emplace(entry->loop.function, entry->place);
      if (entry->onlyHandsOver()) {
        notes.outcome = std::max(notes.outcome, LockOutcome::Hinted);
        continue;
      }
      // Unrolling can run before recheckHints, and under relaxed flags it changes results.
      if (!entry->reassoc &&
          relaxesFloatingPoint(loop, analyses.getResult<TargetLibraryAnalysis>(function))) {
        notes.withheld[entry->place] = relaxedReason;
        continue;
      }
      if (!function.isWeakForLinker() && entry->loop.file == file)
        notes.own.insert(entry->place);
      // The hints of several CPUs share a tag, which may assume only what each of them may.
      const Tag earlier = tagOf(loop).value_or(Tag{.reassoc = true, .ivdep = true});
      setTag(loop, Tag{entry->place, entry->reassoc && earlier.reassoc, entry->ivdep && earlier.ivdep,
                       readHint(loop.getLoopID())});
      if (entry->onlyOn != 0)
        addCpuCase(loop, entry->onlyOn, entry->hint);
      else
        byHeader[loop.getHeader()] = &entry->hint;
    }
  });
  applyHints(module, [&](const Loop &loop) { return byHeader.lookup(loop.getHeader()); });
  for (const auto &[entry, built] : due)
    if (const std::string reason = whyNot(*entry, tuned, built);
        !reason.empty() && !applied.contains({entry->loop.function, entry->place}))
      notes.withheld[entry->place] = reason;
}

} // namespace looptune
