#pragma once

#include "daemon/search/moves/move.h"

namespace looptune {

/// LLVM's own hints on one loop, from the table of hint kinds: in the source, or in a guarded copy.
class LlvmHints : public Move {
public:
  /// `seeds` come first. For a loop in a copy, `copies` is the build of `base` that describes those.
  LlvmHints(const TuningContext &context, unsigned loop, v1::Variant base, Variants seeds,
            const wire::Built *copies = nullptr)
      : Move(context, loop), base_(std::move(base)), seeds_(std::move(seeds)), copies_(copies) {}

  Variants opening() override;
  /// The neighbours of LLVM's own choice, if the opening gains little.
  Variants secondOpening(double gain) override;
  Variants around(const Candidate &from, double gain) override;

  /// A few variants that need a permission, `restrict` or a flag, enough to estimate what that would be
  /// worth.
  [[nodiscard]] Variants advice() const;

private:
  [[nodiscard]] Space spaceOf(unsigned loop) const;
  /// Whether the copy only spares a vectorised loop its checks, so that what was best outside it still is.
  [[nodiscard]] bool isAsOutside() const;
  [[nodiscard]] std::optional<Settings> hintOn(const v1::Variant &variant, unsigned loop) const;
  /// What applies a lock also turns unroll-and-jam on.
  [[nodiscard]] bool canJam() const { return context_.study.can_jam() || copies_; }
  void add(Variants &variants, const v1::Variant &base, unsigned loop, const SettingsList &hints) const;
  void addJams(Variants &variants, v1::Variant base, std::size_t most) const;

  v1::Variant base_;
  Variants seeds_;
  const wire::Built *copies_;
};

/// The one loop that LLVM could jam `outer` into.
std::optional<unsigned> jamPartnerOf(const TuningContext &context, unsigned outer);

} // namespace looptune
