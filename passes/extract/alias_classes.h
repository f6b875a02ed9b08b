// What the language promises about which accesses never meet. An input that breaks such a promise has no
// defined result, and so says nothing about a hint.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// The accesses that have the same promises. A scope is one `restrict` pointer or Fortran dummy argument, and
/// lasts for one call of its function.
struct AliasClass {
  /// The scopes whose pointer the accesses go through.
  std::vector<unsigned> scopes;
  /// The scopes whose pointer they do not go through.
  std::vector<unsigned> outsideScopes;
  /// The classes that store a number of another type, which these accesses may not read.
  std::vector<unsigned> otherTypes;
};

/// flang's alias tags hold within one call. This gives them scopes, which inlining keeps, so it comes first.
void scopeDummyArguments(llvm::Module &module);
/// Gives scopes to the `restrict` parameters of the callees that are left. The inliner did so for the others.
void scopeRestrictParameters(llvm::Module &module);

/// Numbers the classes and the scopes of a module.
class AliasClasses {
public:
  unsigned classOf(const llvm::Instruction &access);
  /// The scope that the instruction begins, if it does.
  std::optional<unsigned> scopeBegunBy(const llvm::Instruction &instruction);
  /// By number. All instructions must have been asked about.
  [[nodiscard]] std::vector<AliasClass> list(llvm::Module &module) const;

private:
  struct Key {
    llvm::MDNode *scopes = nullptr;
    llvm::MDNode *outsideScopes = nullptr;
    llvm::MDNode *type = nullptr;

    auto operator<=>(const Key &) const = default;
  };

  std::map<Key, unsigned> classes_;
  std::map<const llvm::Metadata *, unsigned> scopes_;
};

} // namespace looptune
