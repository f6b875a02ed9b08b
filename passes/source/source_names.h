#pragma once

#include "passes/source/shape.h"
#include "passes/source/symbols/symbol_name.h"

#include <llvm/ADT/DenseMap.h>

namespace looptune {

/// In a lifted nest, a global's name is followed by this mark and a suffix that makes it unique.
constexpr const char *standInMark = "@lifted";

std::string sourceName(const llvm::GlobalVariable &variable);

/// Lets a value keep its source name in a copy that has no debug information on variables.
void keepSourceName(llvm::Value &value, const std::string &name);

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
  /// Writes the trip count of a loop that takes its back edge so many times, for when the loop runs at all.
  std::string countOf(const llvm::SCEV &taken);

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
  /// What stands for the maximum of a constant and something else.
  enum class Floor : std::uint8_t { Maximum, Constant, Other };

  Named resolve(llvm::Value &value);
  Named declared(llvm::Value &value);
  Named derived(llvm::Value &value);
  Named elementAt(llvm::Value &address, const llvm::DataLayout &layout);
  Named merged(llvm::PHINode &phi);
  void addTerms(const llvm::SCEV &expression, std::int64_t factor, Sum &sum);
  void addExtreme(const llvm::SCEV &expression, std::int64_t factor, Sum &sum);
  std::string term(const llvm::SCEV &expression);

  Shapes &shapes_;
  Floor floor_ = Floor::Maximum;
  llvm::DenseMap<llvm::Value *, Named> known_;
};

} // namespace looptune
