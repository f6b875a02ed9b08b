#include "passes/remarks.h"

#include <llvm/IR/BasicBlock.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Type.h>

using namespace llvm;

namespace looptune {
namespace {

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
  [[nodiscard]] bool isAnalysisRemarkEnabled(StringRef pass) const override { return pass == vectorizer; }
  [[nodiscard]] bool isMissedOptRemarkEnabled(StringRef pass) const override { return pass == vectorizer; }
  [[nodiscard]] bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return pass.starts_with("loop-");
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
  static constexpr StringLiteral vectorizer = "loop-vectorize";

  void handle(const Remark &remark) {
    const StringRef pass = remark.getPassName();
    const StringRef name = remark.getRemarkName();
    // These two kinds point at an instruction. The next remark of their pipeline names the loop.
    if (pass == "loop-idiom" && remark.isPassed())
      idiom_ = argument(remark, "NewFunction").contains("memset") ? "memset" : "memcpy";
    if (const std::string message = remark.getMsg();
        !remark.isPassed() && (pass == vectorizer || pass.empty()))
      if (StringRef reason = message;
          reason.consume_front("loop not vectorized: ") || name == "VectorizationNotBeneficial")
        obstacles_.push_back(reason.split('\n').first.split(". Use #pragma").first.str());

    const auto key = remark.isLocationAvailable() ? keyAtLine(remark.getLocation().getLine()) : std::nullopt;
    if (!key)
      return;
    LoopEffect &effect = remarks_.effects[*key];
    for (std::string &obstacle : std::exchange(obstacles_, {}))
      if (!is_contained(effect.obstacles, obstacle))
        effect.obstacles.push_back(std::move(obstacle));

    if (remark.getKind() == DK_OptimizationFailure) {
      // LLVM warns that it did not unroll and jam even when it did.
      if (effect.jam == 0 || name != "FailedRequestedUnrollAndJamming")
        effect.failure = StringRef(remark.getMsg()).split(';').first.str();
    } else if (remark.isPassed()) {
      notePassed(remark, effect);
    }
  }

  void notePassed(const Remark &remark, LoopEffect &effect) {
    const StringRef pass = remark.getPassName();
    if (pass == vectorizer) {
      raise(effect.width, remark, "VectorizationFactor");
      raise(effect.interleave, remark, "InterleaveCount");
    } else if (pass == "loop-unroll-and-jam") {
      raise(effect.jam, remark, "UnrollCount");
    } else if (pass == "loop-distribute") {
      effect.distributed = true;
    } else if (pass == "loop-delete") {
      effect.idiom = std::exchange(idiom_, "");
    } else if (pass == "loop-unroll" && remark.getRemarkName() == "FullyUnrolled") {
      effect.fullyUnrolled = true;
    } else if (pass == "loop-unroll" && (effect.width == 0 || aboutVectorCode(remark))) {
      raise(effect.unroll, remark, "UnrollCount");
    }
  }

  Remarks &remarks_;
  std::vector<std::string> obstacles_;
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
