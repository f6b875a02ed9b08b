#include "passes/ir/remarks.h"

#include "support/llvm_release.h"

#include <llvm/IR/BasicBlock.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Type.h>

using namespace llvm;

namespace looptune {
namespace {

namespace names = release::remark;
using Remark = DiagnosticInfoIROptimization;

StringRef argument(const Remark &remark, StringRef key) {
  const auto arguments = remark.getArgs();
  const auto *found = find_if(arguments, [&](const Remark::Argument &each) { return each.Key == key; });
  return found == arguments.end() ? StringRef() : StringRef(found->Val);
}

void raise(unsigned &count, const Remark &remark, StringRef key) {
  unsigned value = 0;
  if (!argument(remark, key).getAsInteger(10, value))
    count = std::max(count, value);
}

bool aboutVectorCode(const Remark &remark) {
  const BasicBlock *block = remark.getCodeRegion();
  return block && any_of(*block, [](const Instruction &each) { return each.getType()->isVectorTy(); });
}

class Handler : public DiagnosticHandler {
public:
  explicit Handler(Remarks &remarks) : remarks_(remarks) {}

  [[nodiscard]] bool isAnyRemarkEnabled() const override { return true; }
  [[nodiscard]] bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return pass == names::vectorizer;
  }
  [[nodiscard]] bool isMissedOptRemarkEnabled(StringRef pass) const override {
    return pass == names::vectorizer;
  }
  [[nodiscard]] bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return pass.starts_with(names::loopPassPrefix);
  }

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (const auto *remark = dyn_cast<Remark>(&info)) {
      handle(*remark);
    } else if (info.getKind() == DK_OptimizationFailure) {
      handle(static_cast<const Remark &>(info));
    } else if (info.getSeverity() == DS_Error && remarks_.error.empty()) {
      raw_string_ostream stream(remarks_.error);
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

private:
  void handle(const Remark &remark) {
    const StringRef pass = remark.getPassName();
    const StringRef name = remark.getRemarkName();
    // Idiom and missed-vectorisation remarks point at an instruction. The next remark names their loop.
    if (pass == names::idiom && remark.isPassed())
      idiom_ = argument(remark, names::libraryCall).contains("memset") ? "memset" : "memcpy";
    if (!remark.isPassed() && (pass == names::vectorizer || pass.empty()) &&
        !is_contained(names::summaries, name)) {
      const std::string message = remark.getMsg();
      StringRef reason = StringRef(message).split('\n').first.split(names::adviceLead).first;
      reason.consume_front(names::reasonLead);
      obstacles_.push_back(reason.str());
      blocked_ |= !is_contained(names::overridable, name);
    }
    const auto key = remark.isLocationAvailable() ? keyAtLine(remark.getLocation().getLine()) : std::nullopt;
    if (!key)
      return;
    LoopEffect &effect = remarks_.effects[*key];
    effect.blocked |= std::exchange(blocked_, false);
    for (std::string &obstacle : std::exchange(obstacles_, {}))
      if (!is_contained(effect.obstacles, obstacle))
        effect.obstacles.push_back(std::move(obstacle));

    if (remark.getKind() == DK_OptimizationFailure) {
      // LLVM warns that it did not unroll and jam even when it did.
      if (effect.jam == 0 || name != names::jamFailed)
        effect.failure = StringRef(remark.getMsg()).split(';').first.str();
    } else if (remark.isPassed()) {
      notePassed(remark, effect);
    }
  }

  void notePassed(const Remark &remark, LoopEffect &effect) {
    const StringRef pass = remark.getPassName();
    if (pass == names::vectorizer) {
      raise(effect.width, remark, names::width);
      raise(effect.interleave, remark, names::interleave);
    } else if (pass == names::jammer) {
      raise(effect.jam, remark, names::unrollCount);
    } else if (pass == names::distributor) {
      effect.distributed = true;
    } else if (pass == names::deleter) {
      effect.idiom = std::exchange(idiom_, "");
    } else if (pass == names::unroller && remark.getRemarkName() == names::fullyUnrolled) {
      effect.fullyUnrolled = true;
    } else if (pass == names::unroller && (effect.width == 0 || aboutVectorCode(remark))) {
      raise(effect.unroll, remark, names::unrollCount);
    }
  }

  Remarks &remarks_;
  std::vector<std::string> obstacles_;
  bool blocked_ = false;
  std::string idiom_;
};

} // namespace

Remarks::Remarks(LLVMContext &context) : context_(context), previous_(context.getDiagnosticHandler()) {
  context.setDiagnosticHandler(std::make_unique<Handler>(*this));
}

Remarks::~Remarks() {
  context_.setDiagnosticHandler(std::move(previous_));
}

} // namespace looptune
