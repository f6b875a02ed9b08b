#pragma once

#include "passes/source/shape.h"
#include "passes/source/symbols/symbol_name.h"

#include <llvm/ADT/DenseMap.h>

namespace looptune {

/// In a lifted nest, a global's name is followed by this mark and a suffix that makes it unique.
constexpr const char *standInMark = "@lifted";

std::string sourceName(const llvm::GlobalVariable &variable);

/// Names optimised values as the source does, from debug information.
class SourceNames {
public:
  explicit SourceNames(Shapes &shapes) : shapes_(shapes) {}

  /// The value's name in the source, or empty if it has none.
  std::string find(llvm::Value &value) { return resolve(value).name; }
  /// The value's name in the source, or `otherwise` if it has none.
  std::string of(llvm::Value &value, const char *otherwise = "a temporary");
  /// Writes `(expression + plus) / unit` in C without casts. The division is done where it is exact.
  std::string of(const llvm::SCEV &expression, std::int64_t plus = 0, std::int64_t unit = 1);

  /// Gives a parameter of a copy the name that `names` has for what it stands for.
  void adopt(llvm::Value &copy, llvm::Value &original, SourceNames &names) {
    Named named = names.resolve(original);
    known_[&copy] = std::move(named);
  }

private:
  struct Named {
    std::string name;
    const Shape *shape = nullptr;
  };
  struct Sum;

  Named resolve(llvm::Value &value);
  Named declared(llvm::Value &value);
  Named derived(llvm::Value &value);
  void addTerms(const llvm::SCEV &expression, std::int64_t factor, Sum &sum);
  std::string term(const llvm::SCEV &expression);

  Shapes &shapes_;
  llvm::DenseMap<llvm::Value *, Named> known_;
};

} // namespace looptune
