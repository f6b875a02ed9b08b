#pragma once

#include "passes/shape.h"

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class GlobalVariable;
class SCEV;
class Value;
} // namespace llvm

namespace looptune {

/// In a lifted nest, a global's name goes on after this with what makes it unique.
constexpr const char *standInMark = "@lifted";

/// A function's qualified name, without parameters.
std::string sourceName(const std::string &symbol);
std::string sourceName(const llvm::GlobalVariable &variable);

/// Names optimised values as the source does, from debug information.
class SourceNames {
public:
  explicit SourceNames(Shapes &shapes) : shapes_(shapes) {}

  /// Empty for a value that the source has no name for.
  std::string find(llvm::Value &value) { return resolve(value).name; }
  /// With `otherwise` in the place of no name.
  std::string of(llvm::Value &value, const char *otherwise = "a temporary");
  /// As a C expression, without the casts. Divides by `unit` where that comes out even.
  std::string of(const llvm::SCEV &expression, std::int64_t plus = 0, std::int64_t unit = 1);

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
