#include "passes/plugin/apply_lock.h"

#include "passes/formats/evidence.h"
#include "passes/hint/growth.h"
#include "passes/hint/settings.h"
#include "passes/hint/shape_plan.h"
#include "passes/ir/attach.h"
#include "passes/ir/catalog.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/plugin/growths.h"
#include "passes/plugin/locked_hints.h"
#include "passes/plugin/tag.h"
#include "passes/source/source_names.h"
#include "passes/transform/guard/cases.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace looptune {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): LLVM finds options by their constructors.
cl::opt<std::string> sourceOption("looptune-source", cl::Hidden,
                                  cl::desc("The file's path in the lock, if the module lacks it"));

/// A loop's entries, by the model of CPU that each is only for. That for 0 is for all the others.
using Choices = std::map<unsigned, const LockEntry *>;

class LockApplier {
public:
  LockApplier(Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
              FunctionAnalysisManager &analyses, Notes &notes)
      : module_(module), lock_(lock), file_(file), target_(target), analyses_(analyses), notes_(notes) {}

  void run() {
    for (const LockEntry &entry : lock_)
      byFunction_.emplace(entry.loop.function, &entry);
    forEachIdentity(
        module_, file_,
        [&](const Function &function) { return byFunction_.contains(identityName(function)); },
        [&](Loop &loop, const LoopIdentity &identity) { choose(loop, identity); });
    for (Function &function : module_)
      if (!function.isDeclaration() && byFunction_.contains(identityName(function)))
        for (const LoopInfo loops{DominatorTree(function)}; Loop *nest : loops)
          tagNest(*nest);
    applyHints(module_, [&](const Loop &loop) { return hints_.lookup(loop.getHeader()); });
    noteMisses();
  }

private:
  [[nodiscard]] auto entriesOf(const Function &function) const {
    return make_second_range(make_range(byFunction_.equal_range(identityName(function))));
  }

  /// Outer loops come first, so it is an inner loop's hint that is too much for a nest.
  void choose(Loop &loop, const LoopIdentity &identity) {
    Function &function = *loop.getHeader()->getParent();
    const Growths around =
        loop.isOutermost() ? Growths() : growths_.lookup(loop.getParentLoop()->getHeader());
    Growths &growth = growths_[loop.getHeader()] = around;
    if (findOptionMDForLoop(&loop, lockedKey))
      return;
    for (const LockEntry *entry : entriesOf(function)) {
      if (isInternal(function) && !isRust(module_) && identity.isMeantBy(entry->loop, false) &&
          isGone(entry->loop.file))
        moved_.push_back(entry);
      if (!identity.isMeantBy(entry->loop, isInternal(function)) || !entry->isFor(target_.of(function)) ||
          entry->llvm != llvm_ || choices_[loop.getHeader()].contains(entry->onlyOn))
        continue;
      found_.push_back(entry);
      if (std::string obstacle = obstacleTo(*entry, loop, around); !obstacle.empty()) {
        notes_.withheld[labelOf(*entry)] = std::move(obstacle);
        continue;
      }
      notes_.attached.emplace(labelOf(*entry), digestOf(*entry));
      if (entry->onlyHandsOver() && entry->onlyOn == 0)
        continue;
      if (!function.isWeakForLinker() && (entry->loop.file == file_ || file_.empty()) &&
          !entry->isExemption())
        notes_.own.insert(labelOf(*entry));
      choices_[loop.getHeader()][entry->onlyOn] = entry;
      growth.add(around.with(*entry));
    }
  }

  /// Both this file and the module's are named as in the lock.
  [[nodiscard]] bool isGone(const std::filesystem::path &other) const {
    const std::filesystem::path folder = std::filesystem::path(module_.getSourceFileName()).parent_path();
    std::error_code ignored;
    return other != file_ &&
           !exists("." / folder / other.lexically_relative(std::filesystem::path(file_).parent_path()),
                   ignored);
  }

  std::string obstacleTo(const LockEntry &entry, const Loop &loop, const Growths &around) {
    if (entry.onlyHandsOver() || entry.isExemption())
      return "";
    for (const Plans plans = Plans::in(entry.hint); const Hint *hint : {&plans.forShape, &plans.general})
      if (std::string excess = excessIn(*hint); !excess.empty())
        return excess;
    if (const std::string excess = around.with(entry).excess(); !excess.empty())
      return "with the hints of the loops around it, " + excess;
    // Unrolling can run before recheckHints, and under relaxed flags it changes results.
    const auto &library = analyses_.getResult<TargetLibraryAnalysis>(*loop.getHeader()->getParent());
    return !entry.reassoc && relaxesFloatingPoint(loop, library) ? cause::relaxedFlags.reason : "";
  }

  void tagNest(Loop &nest) {
    std::set<unsigned> models;
    for (const Loop *loop : nest.getLoopsInPreorder())
      for (const auto &[model, entry] : choices_[loop->getHeader()])
        if (model != 0)
          models.insert(model);
    for (Loop *loop : nest.getLoopsInPreorder()) {
      Choices &choices = choices_[loop->getHeader()];
      if (choices.empty())
        continue;
      if (!models.empty() || isUnderShapePlan(loop)) {
        addCasesTo(*loop, choices, models);
        continue;
      }
      setTag(*loop, tagFor(*choices[0], *loop));
      hints_[loop->getHeader()] = &choices[0]->hint;
    }
  }

  /// The hints of such a loop must wait until the plan's copy is made.
  bool isUnderShapePlan(const Loop *loop) {
    const auto hasPlan = [](const auto &each) { return !Plans::in(each.second->hint).forShape.empty(); };
    return loop &&
           (any_of(choices_.lookup(loop->getHeader()), hasPlan) || isUnderShapePlan(loop->getParentLoop()));
  }

  static Tag tagFor(const LockEntry &entry, const Loop &loop) {
    return {labelOf(entry), entry.reassoc, entry.ivdep, readHint(loop.getLoopID())};
  }

  /// Each model's copy of a nest gets only that model's cases, so an entry for all CPUs is a case for each.
  static void addCasesTo(Loop &loop, Choices &choices, const std::set<unsigned> &models) {
    if (choices.contains(0))
      for (const unsigned model : models)
        choices.try_emplace(model, choices[0]);
    // Until a case is taken, the loop's tag may assume only what each of them may.
    Tag shared = tagFor(*choices.begin()->second, loop);
    for (const auto &[model, entry] : reverse(choices)) {
      setTag(loop, tagFor(*entry, loop));
      addCases(loop, model, entry->hint);
      shared.reassoc &= entry->reassoc;
      shared.ivdep &= entry->ivdep;
    }
    setTag(loop, shared);
  }

  /// Notes each entry that this module should have had a loop for.
  void noteMisses() {
    std::map<const LockEntry *, const Function *> due;
    const Function *any = nullptr;
    for (const Function &function : module_) {
      if (function.isDeclaration())
        continue;
      any = any ? any : &function;
      // Many programs have a main, so only an inline function is the same one in another file.
      for (const LockEntry *entry : entriesOf(function))
        if (function.isWeakForLinker() || entry->loop.file == file_ || file_.empty())
          due[entry] = &function;
    }
    if (!any)
      return;
    const std::string &source = file_.empty() ? sourceOption.getValue() : file_;
    std::set<std::string> tuned;
    for (const LockEntry &entry : lock_) {
      if (entry.llvm == llvm_)
        tuned.insert(entry.target);
      if (!source.empty() && entry.loop.file == source)
        due.try_emplace(&entry, nullptr);
    }
    for (const LockEntry *entry : moved_)
      if (none_of(found_,
                  [&](const LockEntry *other) { return other->loop.function == entry->loop.function; }))
        notes_.withheld[entry->place] = "it was tuned in " + entry->loop.file + ", which is gone";
    for (const auto &[entry, function] : due)
      if (std::string reason = whyNot(*entry, function, tuned, target_.of(function ? *function : *any));
          !reason.empty() && !entry->isExemption() && !isStoodInFor(*entry, function != nullptr))
        notes_.withheld[entry->place] = std::move(reason);
  }

  /// Why an entry was not applied; empty if that is not worth a note. `function` is null if the module lacks
  /// it. `tuned` holds the targets for which the lock has entries with this LLVM.
  [[nodiscard]] std::string whyNot(const LockEntry &entry, const Function *function,
                                   const std::set<std::string> &tuned, const std::string &target) const {
    if (!entry.isFor(target))
      return tuned.contains(target)
                 ? ""
                 : "it was tuned for '" + entry.target + "', and this build is for '" + target + "'";
    if (entry.llvm != llvm_)
      return "it was tuned with LLVM " + entry.llvm + ", and this is " + llvm_;
    return function
               ? "the loop has changed"
               : "its function, " + sourceName(entry.loop.function) + ", is gone or has another linkage name";
  }

  /// One file may be compiled in several ways, or by several releases of LLVM, each with entries of its own.
  /// Macros may give a function another name in each.
  [[nodiscard]] bool isStoodInFor(const LockEntry &entry, bool hasFunction) const {
    return any_of(found_, [&](const LockEntry *other) {
      if (hasFunction ? other->loop.function != entry.loop.function : other->loop.file != entry.loop.file)
        return false;
      return other->place == entry.place || other->llvm != entry.llvm ||
             (!other->flags.empty() && !entry.flags.empty() && other->flags != entry.flags);
    });
  }

  Module &module_;
  const Lock &lock_;
  const std::string &file_;
  const BuildTarget &target_;
  FunctionAnalysisManager &analyses_;
  Notes &notes_;
  std::string llvm_ = llvmVersion();
  std::multimap<std::string, const LockEntry *> byFunction_;
  /// The entries whose loops are in the module.
  std::vector<const LockEntry *> found_;
  /// The entries for a static function of the module, but under a file that no longer exists.
  std::vector<const LockEntry *> moved_;
  // These three are by a loop's header. A growth includes that of the loops around.
  DenseMap<const BasicBlock *, Choices> choices_;
  DenseMap<const BasicBlock *, Growths> growths_;
  DenseMap<const BasicBlock *, const Hint *> hints_;
};

} // namespace

void applyLock(Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
               FunctionAnalysisManager &analyses, Notes &notes) {
  LockApplier(module, lock, file, target, analyses, notes).run();
}

void limitFullUnrolling(Loop &loop, ScalarEvolution &evolution, Notes &notes) {
  const std::optional<Tag> tag = tagOf(loop);
  if (!tag || readSettings(tag->parked.empty() ? readHint(loop.getLoopID()) : tag->parked).unroll !=
                  Settings::Unroll::Full)
    return;
  const unsigned trips = evolution.getSmallConstantTripCount(&loop);
  if (std::string excess = Growth{.copies = trips}.excess(); !excess.empty()) {
    notes.spared[tag->place] = std::move(excess);
    setTag(loop, std::nullopt);
    attachHint(loop, tag->written);
  }
}

} // namespace looptune
