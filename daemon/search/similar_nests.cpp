#include "daemon/search/similar_nests.h"

#include "daemon/search/variants.h"
#include "proto/hint_codec.h"
#include "support/digest.h"

#include <absl/strings/str_join.h>

namespace looptune {
namespace {

/// Inlining a recursive function can put a loop inside itself.
constexpr int deepest = 8;

std::string shapeOf(const wire::Study &study, unsigned loop, int depth) {
  const wire::LoopStudy &own = study.loops(static_cast<int>(loop));
  const v1::LoopModel &model = own.model();
  std::multiset<std::string> traits;
  for (const v1::LoopModel::Slice &slice : model.slices())
    traits.insert(absl::StrCat("slice ", slice.stored(), slice.pattern(), slice.stride() == "1",
                               slice.conditional(), slice.element_bytes()));
  for (const v1::LoopModel::Recurrence &carried : model.recurrences())
    if (carried.kind() != v1::LoopModel::Recurrence::INDUCTION)
      traits.insert(absl::StrCat("carried ", carried.kind(), carried.floating_point()));
  std::string shape = absl::StrCat(model.may_be_lanes(), model.may_be_jammed(), model.may_be_interchanged(),
                                   absl::StrJoin(traits, ","));
  for (const unsigned child : own.children())
    if (depth < deepest)
      absl::StrAppend(&shape, "(", shapeOf(study, child, depth + 1), ")");
  return shape;
}

Settings nestHintOf(const Settings &won) {
  Settings hint{.unroll = won.unroll == Settings::Unroll::Off ? won.unroll : Settings::Unroll::Unset};
  for (const HintKind &kind : hintKinds())
    if (kind.placement == HintKind::Placement::Nest)
      kind.copy(won, hint);
  return hint;
}

void place(wire::Study &study, unsigned loop, const std::string &name) {
  wire::LoopStudy &own = *study.mutable_loops(static_cast<int>(loop));
  if (!own.has_model() || !own.model().nest_place().empty())
    return;
  own.mutable_model()->set_nest_place(name);
  for (int rank = 0; rank < own.children_size(); ++rank)
    place(study, own.children(rank), absl::StrCat(name, ".", rank));
}

} // namespace

void placeLoops(wire::Study &study) {
  constexpr std::size_t digits = 16;
  std::set<unsigned> nested;
  for (const wire::LoopStudy &each : study.loops())
    nested.insert(each.children().begin(), each.children().end());
  for (int loop = 0; loop < study.loops_size(); ++loop)
    if (!nested.contains(loop) && !study.loops(loop).children().empty())
      place(study, loop, sha256(shapeOf(study, loop, 0)).substr(0, digits));
}

std::optional<v1::Variant> likeSibling(const TuningContext &context, v1::Variant base, unsigned root,
                                       unsigned sibling) {
  const std::set<unsigned> ours = nestOf(context, root);
  const std::set<unsigned> theirs = nestOf(context, sibling);
  if (ours.size() != theirs.size())
    return std::nullopt;
  for (auto twin = theirs.begin(); const unsigned loop : ours)
    if (const Settings hint = nestHintOf(settingsOn(base, *twin++, Dialect::Clang).value_or(Settings()));
        hint != Settings{} && std::ranges::count(context.function.selected(), loop) > 0)
      base = withInCopy(context, base, loop, hint);
  return base;
}

std::vector<v1::Variant> similarWinners(const TuningContext &context, const v1::Variant &base,
                                        unsigned root) {
  std::vector<v1::Variant> variants;
  if (!context.goals.similarNests || context.model(root).nest_place().empty())
    return variants;
  for (const v1::FunctionReport &report : context.goals.similarNests(context.model(root).nest_place())) {
    v1::Variant variant = base;
    bool hasNestHint = false;
    for (const unsigned loop : nestOf(context, root)) {
      const auto twin = std::ranges::find_if(report.loops(), [&](const v1::LoopReport &each) {
        return each.loop().model().nest_place() == context.model(loop).nest_place() && hasWinner(each);
      });
      if (twin == report.loops().end() || std::ranges::count(context.function.selected(), loop) == 0)
        continue;
      const Settings hint = nestHintOf(readSettings(decode(twin->for_lock().annotation().hint())));
      hasNestHint |= hasNestKinds(hint);
      if (hint != Settings{})
        variant = withInCopy(context, variant, loop, hint);
    }
    if (hasNestHint)
      variants.push_back(variant);
  }
  return variants;
}

} // namespace looptune
