#include "passes/model/refusal.h"

#include "passes/model/nest_model.h"

namespace looptune {

Refusal::Refusal(const Cause &cause, llvm::Instruction &store, llvm::Instruction &other)
    : cause(&cause), arrays(&objectOf(store), &objectOf(other)) {}

std::string Refusal::text() const {
  const auto [before, after] = llvm::StringRef(cause->reason).split("$0");
  return before.str() + subject + after.str();
}

} // namespace looptune
