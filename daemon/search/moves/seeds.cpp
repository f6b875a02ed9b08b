#include "daemon/search/moves/seeds.h"

#include "proto/hint_codec.h"

namespace looptune {
namespace {

Settings nestHintOf(const Settings &won) {
  Settings hint{.unroll = won.unroll == Settings::Unroll::Off ? won.unroll : Settings::Unroll::Unset};
  for (const HintKind &kind : hintKinds())
    if (kind.placement == HintKind::Placement::Nest && !kind.joinsSiblings)
      kind.copy(won, hint);
  return hint;
}

/// Empty unless one of the hints is a nest hint.
NestHints nestHintsOf(const TuningContext &context, unsigned root,
                      const std::function<Settings(unsigned loop)> &wonOn) {
  NestHints hints;
  for (const unsigned loop : nestOf(context, root))
    if (const Settings hint = nestHintOf(wonOn(loop)); hint != Settings{} && context.isSelected(loop))
      hints[loop] = hint;
  const auto isStep = [](const auto &each) { return hasNestKinds(each.second); };
  return std::ranges::any_of(hints, isStep) ? hints : NestHints();
}

} // namespace

Variants seedsOfLoop(const TuningContext &context, const v1::Variant &base, unsigned loop) {
  Variants variants;
  for (const Hint &hint : context.goals.tries)
    if (!hasGuards(hint))
      variants.push_back(with(base, loop, hint));
  for (const auto &[id, hint] : context.goals.earlierWinners)
    if (id == loop)
      variants.push_back(with(base, loop, toHint(hint, context.goals.dialect)));
  if (const auto stale = context.goals.staleHints.find(loop); stale != context.goals.staleHints.end() &&
                                                              !hasNestKinds(stale->second) &&
                                                              withoutGuards(stale->second) != Settings{})
    variants.push_back(with(base, loop, toHint(withoutGuards(stale->second), context.goals.dialect)));
  return variants;
}

std::vector<NestHints> seedsOfNest(const TuningContext &context, const v1::Variant &base, unsigned root,
                                   const std::vector<unsigned> &siblings) {
  std::vector<NestHints> seeds{nestHintsOf(context, root, [&](unsigned loop) {
    return context.goals.staleHints.contains(loop) ? context.goals.staleHints.at(loop) : Settings();
  })};
  if (const std::string &place = context.model(root).nest_place();
      context.goals.similarNests && !place.empty())
    for (const v1::FunctionReport &report : context.goals.similarNests(place))
      seeds.push_back(nestHintsOf(context, root, [&](unsigned loop) {
        const auto twin = std::ranges::find_if(report.loops(), [&](const v1::LoopReport &each) {
          return each.loop().model().nest_place() == context.model(loop).nest_place() && hasWinner(each);
        });
        return twin == report.loops().end() ? Settings()
                                            : readSettings(decode(twin->for_lock().annotation().hint()));
      }));
  for (const unsigned sibling : siblings)
    if (const std::set<unsigned> theirs = nestOf(context, sibling);
        theirs.size() == nestOf(context, root).size())
      seeds.push_back(nestHintsOf(context, root, [&, twin = theirs.begin()](unsigned) mutable {
        return readSettings(hintOn(base, *twin++));
      }));
  std::erase(seeds, NestHints());
  return seeds;
}

} // namespace looptune
