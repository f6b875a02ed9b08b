#include "passes/hint/settings.h"
#include "passes/plugin/locked_hints.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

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

} // namespace

void silenceLockedHints(LLVMContext &context) {
  context.setDiagnosticHandler(std::make_unique<Silencer>(context.getDiagnosticHandler()), true);
}

} // namespace looptune
