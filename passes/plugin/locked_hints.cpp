#include "passes/plugin/locked_hints.h"

#include "passes/attach.h"
#include "passes/hint/spelling.h"
#include "passes/identity.h"
#include "passes/metadata.h"
#include "passes/model/float_order.h"
#include "passes/model/loop_model.h"
#include "passes/model/source_names.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

/// What travels with a hint. It has only strings, which no pass or linker looks into.
struct Tag {
  std::string place;
  bool reassoc = false;
  bool ivdep = false;
  Hint written;
  /// The hint, while it is off the loop.
  Hint parked;
};

std::optional<Tag> tagOf(const Loop &loop) {
  const MDNode *node = findOptionMDForLoop(&loop, lockedKey);
  if (!node)
    return std::nullopt;
  const auto text = [&](unsigned index) { return cast<MDString>(node->getOperand(index))->getString(); };
  return Tag{text(1).str(), text(2).contains('r'), text(2).contains('i'), parseLlvm(text(3)),
             parseLlvm(text(4))};
}

void setTag(Loop &loop, const std::optional<Tag> &tag) {
  LLVMContext &context = loop.getHeader()->getContext();
  const auto text = [&](StringRef each) { return MDString::get(context, each); };
  removeProperties(loop, [](std::string_view key) { return key == lockedKey; });
  if (tag)
    addProperty(loop,
                MDNode::get(context, {text(lockedKey), text(tag->place),
                                      text(std::string(tag->reassoc ? "r" : "") + (tag->ivdep ? "i" : "")),
                                      text(toLlvm(tag->written)), text(toLlvm(tag->parked))}));
}

bool callsSomething(const Loop &loop) {
  return any_of(loop.blocks(), [](const BasicBlock *block) {
    return any_of(*block, [](const Instruction &each) {
      return isa<CallBase>(each) && !isa<IntrinsicInst>(each) && each.mayWriteToMemory();
    });
  });
}

/// In the loop or in what it calls.
bool relaxesFloatingPoint(const Loop &loop) {
  SetVector<const BasicBlock *> blocks(from_range, loop.blocks());
  for (std::size_t next = 0; next < blocks.size(); ++next)
    for (const Instruction &instruction : *blocks[next]) {
      if (isRelaxed(instruction))
        return true;
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && call->getCalledFunction() && !call->isNoInline())
        blocks.insert_range(make_pointer_range(*call->getCalledFunction()));
    }
  return false;
}

/// Why the loop may not keep its hint; empty if it may.
std::string objectionTo(Loop &loop, const Tag &tag, FunctionAnalysisManager &analyses, bool laterInlining) {
  const Hint hint = readHint(loop.getLoopID());
  if (!tag.reassoc && FloatOrder(loop).changedBy(hint, tag.written))
    return "it would reorder floating point";
  if (!tag.reassoc && laterInlining && forcesVectorization(hint) && callsSomething(loop))
    return "it might reorder floating point in a function that is inlined at link time";
  if (!readSettings(hint).ivdep || readSettings(tag.written).ivdep)
    return "";
  if (!tag.ivdep)
    return "it asserts that iterations are independent, and its class is not ivdep";
  Function &function = *loop.getHeader()->getParent();
  Shapes shapes;
  SourceNames names(shapes);
  const MemoryModel memory(loop, analyses.getResult<ScalarEvolutionAnalysis>(function),
                           analyses.getResult<AAManager>(function),
                           analyses.getResult<DominatorTreeAnalysis>(function), names);
  if (!memory.ivdepRefusal.empty())
    return memory.ivdepRefusal;
  return callsSomething(loop) ? "the loop calls a function whose accesses cannot be seen" : "";
}

class Silencer : public DiagnosticHandler {
public:
  explicit Silencer(std::unique_ptr<DiagnosticHandler> next) : next_(std::move(next)) {
    HasErrors = next_->HasErrors;
  }

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    next_->HasErrors |= HasErrors;
    return isComplaintAboutOurs(info) || next_->handleDiagnostics(info);
  }
  [[nodiscard]] bool isAnyRemarkEnabled() const override { return next_->isAnyRemarkEnabled(); }
  [[nodiscard]] bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return next_->isAnalysisRemarkEnabled(pass);
  }
  [[nodiscard]] bool isMissedOptRemarkEnabled(StringRef pass) const override {
    return next_->isMissedOptRemarkEnabled(pass);
  }
  [[nodiscard]] bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return next_->isPassedOptRemarkEnabled(pass);
  }

private:
  static bool isComplaintAboutOurs(const DiagnosticInfo &info) {
    if (info.getKind() != DK_OptimizationFailure && !isa<DiagnosticInfoIROptimization>(info))
      return false;
    // The vectoriser gives its reasons for failing a forced hint no pass name, so that they always print.
    const auto &remark = static_cast<const DiagnosticInfoIROptimization &>(info);
    const BasicBlock *block = remark.getCodeRegion();
    if (!block || (info.getKind() != DK_OptimizationFailure && !remark.getPassName().empty()))
      return false;
    const LoopInfo loops{DominatorTree(const_cast<Function &>(*block->getParent()))};
    const Loop *loop = loops.getLoopFor(block);
    return loop && findOptionMDForLoop(loop, lockedKey);
  }

  std::unique_ptr<DiagnosticHandler> next_;
};

/// Why an entry for one of the module's functions was not applied; empty if that is no news.
std::string whyNot(const LockEntry &entry, const Lock &lock, const std::string &target) {
  if (entry.target == target && entry.llvm == llvmVersion())
    return "the loop has changed";
  if (any_of(lock,
             [&](const LockEntry &each) { return each.target == target && each.llvm == llvmVersion(); }))
    return "";
  if (entry.target == target)
    return "it was tuned with LLVM " + entry.llvm + ", and this is " + llvmVersion();
  return "it was tuned for '" + entry.target + "', and this build is for '" + target + "'";
}

} // namespace

void Notes::print(const std::string &file) {
  if (withheld.empty())
    return;
  std::string line = "looptune: note: " + (file.empty() ? "" : file + ": ") + "the hint for " +
                     withheld.begin()->first + " is not applied: " + withheld.begin()->second;
  if (withheld.size() > 1)
    line += " (and " + std::to_string(withheld.size() - 1) + " more)";
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte); }, '?');
  errs() << line + "; tune again\n";
  withheld.clear();
}

void applyLock(Module &module, const Lock &lock, const std::string &file, StringRef level, Notes &notes) {
  std::multimap<StringRef, const LockEntry *> byFunction;
  for (const LockEntry &entry : lock)
    byFunction.emplace(entry.loop.function, &entry);
  const auto entriesOf = [&](const Function &function) {
    return make_second_range(make_range(byFunction.equal_range(identityName(function))));
  };

  // Many programs have a main, so only an inline function is the same one in another file.
  std::map<const LockEntry *, std::string> due;
  const auto wanted = [&](const Function &function) {
    for (const LockEntry *entry : entriesOf(function))
      if (function.isWeakForLinker() || entry->loop.file == file || file.empty())
        due[entry] = targetOf(function, level);
    return !entriesOf(function).empty();
  };
  // One file may be compiled in several ways, each with an entry of its own for a loop.
  std::set<std::pair<std::string, std::string>> applied;
  forEachIdentity(module, file, wanted, [&](Loop &loop, const LoopIdentity &identity) {
    const Function &function = *loop.getHeader()->getParent();
    for (const LockEntry *entry : entriesOf(function)) {
      if (!identity.isMeantBy(entry->loop, isInternal(function)) ||
          entry->target != targetOf(function, level) || entry->llvm != llvmVersion() ||
          findOptionMDForLoop(&loop, lockedKey))
        continue;
      applied.emplace(entry->loop.function, entry->place);
      // Unrolling can come before the second check, and under such flags it changes results.
      if (!entry->reassoc && relaxesFloatingPoint(loop)) {
        notes.withheld[entry->place] = "under these flags it could change floating-point results";
        continue;
      }
      setTag(loop, Tag{entry->place, entry->reassoc, entry->ivdep, readHint(loop.getLoopID())});
      attachHint(loop, entry->hint);
    }
  });
  for (const auto &[entry, target] : due)
    if (const std::string reason = whyNot(*entry, lock, target);
        !reason.empty() && !applied.contains({entry->loop.function, entry->place}))
      notes.withheld[entry->place] = reason;
}

void recheckHints(Function &function, FunctionAnalysisManager &analyses, bool laterInlining, Notes &notes) {
  for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    std::optional<Tag> tag = tagOf(*loop);
    if (!tag)
      continue;
    if (!tag->parked.empty()) {
      attachHint(*loop, std::exchange(tag->parked, {}));
      setTag(*loop, tag);
    }
    // Full LTO comes by a second time.
    if (getBooleanLoopAttribute(loop, "llvm.loop.isvectorized") &&
        !forcesVectorization(readHint(loop->getLoopID())))
      continue;
    if (const std::string objection = objectionTo(*loop, *tag, analyses, laterInlining); !objection.empty()) {
      notes.withheld[tag->place] = objection;
      setTag(*loop, std::nullopt);
      attachHint(*loop, tag->written);
    }
  }
}

void parkJams(Function &function) {
  const LoopInfo loops{DominatorTree(function)};
  for (Loop *loop : loops.getLoopsInPreorder())
    if (std::optional<Tag> tag = tagOf(*loop); tag && readSettings(readHint(loop->getLoopID())).jam > 0) {
      tag->parked = readHint(loop->getLoopID());
      attachHint(*loop, {});
      setTag(*loop, tag);
    }
}

bool hasLockedHint(const Loop &nest) {
  return any_of(nest.getLoopsInPreorder(),
                [](const Loop *each) { return findOptionMDForLoop(each, lockedKey); });
}

void silenceLockedHints(LLVMContext &context) {
  context.setDiagnosticHandler(std::make_unique<Silencer>(context.getDiagnosticHandler()), true);
}

} // namespace looptune
