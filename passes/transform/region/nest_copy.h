#pragma once

#include "passes/hint/settings.h"
#include "passes/model/refusal.h"
#include "passes/transform/outline.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassManager.h>

#include <array>
#include <memory>

namespace looptune {

/// Marks a function that holds the copy of a nest.
constexpr const char *copyAttribute = "looptune-copy";

/// A copy of a nest in a function of its own, behind the tests of its guard. The function returns 0 if a test
/// fails, or else the number of the exit that the nest took. Until install(), the program is unchanged, and
/// destroying the copy leaves no trace.
class NestCopy {
public:
  /// The blocks before the nest, in order. Each ends in the tests that were required in it.
  enum Stage : std::uint8_t { Entry, Counts, Ranges, Last };

  /// Why the nest cannot be copied. It must be in simplified and LCSSA form. The calls that
  /// `guards` are going to inline are passed over.
  static Obstacle obstacleIn(llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses,
                             const Settings &guards = {});
  static Obstacle obstacleIn(const llvm::CallBase &call, const llvm::TargetLibraryInfo &library);
  static std::unique_ptr<NestCopy> of(llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses);
  NestCopy(const NestCopy &) = delete;
  NestCopy &operator=(const NestCopy &) = delete;
  ~NestCopy();

  [[nodiscard]] llvm::Loop &original() const { return original_; }
  [[nodiscard]] llvm::Function &function() const { return *function_; }
  [[nodiscard]] llvm::Loop &nest() const;
  /// The copy of a value of the nest, or of one that it uses. Constants are their own copies.
  [[nodiscard]] llvm::Value *copyOf(llvm::Value *value) const;
  /// What a parameter of the copy, or a value that it computes again, stands for; null for the place of a
  /// result. Any other value is returned as it is.
  [[nodiscard]] llvm::Value *originalOf(llvm::Value *value) const;

  template <typename Analysis>
  [[nodiscard]] auto &get() const {
    return analyses_.getResult<Analysis>(*function_);
  }
  [[nodiscard]] llvm::FunctionAnalysisManager &analyses() const { return analyses_; }
  void forgetAnalyses() const { analyses_.invalidate(*function_, llvm::PreservedAnalyses::none()); }

  /// Where code for the stage goes.
  [[nodiscard]] llvm::BranchInst *endOf(Stage stage) const { return tests_[stage]; }
  /// Adds a test. Poison counts as some value, since the original may never have looked at it.
  void require(Stage stage, llvm::Value *condition) const;
  [[nodiscard]] bool hasTests() const;

  enum class Install : std::uint8_t {
    /// The copy's function is inlined before the original, which then runs only if a test fails.
    BeforeOriginal,
    /// The copy has no tests. It stays a function of its own, and a call of it replaces the original.
    InsteadOfOriginal
  };
  void install(Install how);

  /// Declares, at the function's start, each alias scope that it uses and does not declare. The scopes hold
  /// for one run of the nest, and only declared ones are renewed when a loop around it is unrolled.
  void declareScopes() const;

private:
  NestCopy(llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses)
      : original_(nest), analyses_(analyses) {}
  void declare();
  void addBlocks();
  void writeExit(llvm::IRBuilder<> &ir, llvm::BasicBlock &exit, unsigned number) const;
  void moveLocations();

  llvm::Loop &original_;
  llvm::FunctionAnalysisManager &analyses_;
  Boundary boundary_;
  llvm::SmallVector<llvm::BasicBlock *> exits_;
  /// The phis of the exits. The copy stores each through a parameter, after those of the boundary.
  llvm::SetVector<llvm::PHINode *> results_;
  llvm::Function *function_ = nullptr;
  llvm::ValueToValueMapTy copies_;
  std::array<llvm::BranchInst *, 4> tests_{};
};

} // namespace looptune
