#include "daemon/search/moves/llvm_hints.h"

#include "support/llvm_release.h"

namespace looptune {

std::optional<unsigned> jamPartnerOf(const TuningContext &context, unsigned outer) {
  const auto &children = context.study.loops(static_cast<int>(outer)).children();
  if (children.size() != 1 || !context.model(children[0]).innermost())
    return std::nullopt;
  const Settings written = context.written(children[0]);
  const auto leaks = [&](const HintKind &kind) { return kind.leaksIntoJam && kind.valueIn(written) > 0; };
  return std::ranges::any_of(hintKinds(), leaks) ? std::nullopt : std::optional(children[0]);
}

Space LlvmHints::spaceOf(unsigned loop) const {
  return context_.spaceOf(loop, std::nullopt,
                          copies_ && copies_->copies().contains(loop) ? copies_ : nullptr);
}

bool LlvmHints::isAsOutside() const {
  const Settings guards = guardsOn(base_, guardAround(context_, base_, loop_).value_or(loop_));
  return copies_ && !context_.goals.exhaustive && guards == Settings{.noOverlap = true} &&
         context_.byDefault(loop_).width() > 1 && !context_.spaceOf(loop_).loop.needsCopy;
}

std::optional<Settings> LlvmHints::hintOn(const v1::Variant &variant, unsigned loop) const {
  const std::optional<Settings> settings = settingsOn(variant, loop, context_.goals.dialect);
  return settings ? std::optional(withoutGuards(*settings)) : std::nullopt;
}

void LlvmHints::add(Variants &variants, const v1::Variant &base, unsigned loop,
                    const SettingsList &hints) const {
  for (const Settings &hint : hints)
    variants.push_back(withInCopy(context_, base, loop, hint));
}

void LlvmHints::addJams(Variants &variants, v1::Variant base, std::size_t most) const {
  const auto inner = jamPartnerOf(context_, loop_);
  if (!inner)
    return;
  base = with(base, *inner, std::nullopt);
  if (!context_.study.can_jam() && base.llvm_options().empty())
    base.add_llvm_options(std::string("-") + release::jamOption);
  SettingsList jams = spaceOf(loop_).jams();
  jams.resize(std::min(jams.size(), most));
  // The vectoriser runs first, and a loop that it has split in two cannot be jammed.
  if (spaceOf(*inner).loop.width > 1) {
    if (!context_.isSelected(*inner) || context_.written(*inner).ivdep || !base.restricted().empty() ||
        !canJam())
      return;
    base = withInCopy(context_, base, *inner, {.vectorize = Settings::Switch::Off, .interleave = 1});
    jams.resize(std::min<std::size_t>(jams.size(), context_.goals.exhaustive ? most : 1));
  }
  add(variants, base, loop_, jams);
}

Variants LlvmHints::opening() {
  Variants variants = seeds_;
  const Space space = spaceOf(loop_);
  if (!isAsOutside())
    add(variants, base_, loop_, space.opening());
  if (context_.goals.exhaustive)
    add(variants, base_, loop_, space.whole());
  if (canJam())
    addJams(variants, base_, SIZE_MAX);
  return variants;
}

Variants LlvmHints::secondOpening(double gain) {
  if (gain >= context_.goals.policy.clearGain || isAsOutside())
    return {};
  Variants variants;
  add(variants, base_, loop_, spaceOf(loop_).around({}));
  return variants;
}

Variants LlvmHints::around(const Candidate &from, double gain) {
  // Vector hints differ so much from their neighbours that a near miss is worth following.
  constexpr double nearMiss = 0.97;
  Variants variants;
  const std::optional<Settings> hint = hintOn(from.variant(), loop_);
  if (!hint || gain <= (hint->width > 1 ? nearMiss : context_.goals.policy.leastRise))
    return variants;
  add(variants, from.variant(), loop_, spaceOf(loop_).around(*hint));
  if (const auto inner = jamPartnerOf(context_, loop_);
      inner && hint->jam > 0 && context_.isSelected(*inner)) {
    Settings rolled = hintOn(from.variant(), *inner).value_or(Settings());
    rolled.unroll = Settings::Unroll::Off;
    add(variants, from.variant(), *inner, {rolled});
  }
  return variants;
}

Variants LlvmHints::advice() const {
  constexpr std::size_t jamsAdvised = 2;
  const v1::LoopModel &model = context_.model(loop_);
  // The hints on this loop's nest may be in the way.
  v1::Variant base = with(base_, loop_, std::nullopt);
  for (const unsigned outer : context_.function.selected())
    if (jamPartnerOf(context_, outer) == loop_)
      base = with(base, outer, std::nullopt);

  Variants variants;
  const Space unbounded = context_.spaceOf(loop_, Permissions{true, true});
  if (unbounded.loop.vectorizingReorders && !context_.mayReorder(loop_))
    add(variants, base, loop_, unbounded.quickEstimate(false));
  const bool checksMatter = unbounded.loop.gainsFromNoOverlap();
  if (context_.ivdepCanHelp(loop_) && !context_.goals.allow.ivdep() && checksMatter)
    add(variants, base, loop_, unbounded.quickEstimate(true));
  if (!context_.study.can_jam())
    addJams(variants, base, jamsAdvised);

  if (!model.restrict_candidates().empty() && checksMatter) {
    *base.mutable_restricted() = model.restrict_candidates();
    variants.push_back(base);
    if (context_.byDefault(loop_).width() <= 1)
      add(variants, base, loop_, context_.spaceOf(loop_).quickEstimate(false));
    addJams(variants, base, jamsAdvised);
  }
  return variants;
}

} // namespace looptune
