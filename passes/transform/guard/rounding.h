// Keeps a copy rounding as the plain build does. What the plain build is known to do is *pinned*: spelled
// out, in the copy and in the original, so that no later pass can do it otherwise. Anything else is an
// obstacle.
#pragma once

#include "passes/exactness/open_choices.h"
#include "passes/transform/region/nest_copy.h"

namespace looptune {

/// Whether some hint of the nest lets LLVM reorder a floating-point sum in it.
bool reordersSum(const llvm::Loop &nest);

class Pins {
public:
  /// `ways` is null if the nest's open choices are not at issue: in an offer, and inside another copy.
  static Pins of(llvm::Loop &nest, const Ways *ways, bool links);

  /// Why a copy of the nest, with the hints that it has, might round differently.
  [[nodiscard]] Obstacle obstacleIn(llvm::Loop &nest, const llvm::TargetLibraryInfo &library) const;
  /// The same for a copy whose guards have made values constants, or have moved a sum into a register.
  [[nodiscard]] Obstacle obstacleIn(const NestCopy &copy) const;

  void pinIn(const NestCopy &copy) const;
  /// A failed test tells LLVM something of the original's trip counts, and the copy's results may be
  /// constants. Returns whether that changed the original's function.
  bool pinInOriginal() const;

private:
  void pin(llvm::function_ref<llvm::Instruction *(llvm::Instruction *)> counterpart) const;

  std::vector<llvm::Instruction *> multiplyAdds_;
  /// The nest's operations that the flags allow to be fused, with the ways that they go.
  std::vector<std::pair<llvm::Instruction *, Way>> contractible_;
  /// Its minimums and maximums that may meet zeros of both signs.
  std::vector<llvm::Instruction *> ties_;
  bool isSettled_ = true;
  bool links_ = false;
};

} // namespace looptune
