// Gathers a program's hot loops into the nests that its report shows.
#include "client/program/tuning.h"
#include "proto/verdicts.h"

namespace looptune {
namespace {

class NestWriter {
public:
  NestWriter(const Group &group, const Builder &builder) : group_(group), builder_(builder) {
    for (const v1::LoopReport &each : group.replay.loops())
      replayed_.emplace(each.loop().mark(), &each.loop());
  }

  /// `marks` are the nest's loops.
  v1::HotNest run(const std::set<Mark> &marks, std::map<Mark, v1::HotLoop> &hot) {
    std::vector<Mark> inOrder(marks.begin(), marks.end());
    std::ranges::sort(inOrder, {}, [&](Mark mark) {
      const ListedLoop &loop = builder_.loops().at(mark);
      return std::tie(loop.source, loop.line, loop.column, loop.identity.ordinal);
    });
    for (const Mark mark : inOrder)
      if (!marks.contains(outerOf(mark)))
        add(mark, std::nullopt, inOrder);
    // Inlining a recursive function can put a loop inside itself.
    for (const Mark mark : inOrder)
      add(mark, std::nullopt, inOrder);
    for (const auto &[mark, index] : indices_)
      if (hot.contains(mark))
        hot[mark].set_loop(index);
    if (group_.wholeGain)
      *nest_.mutable_wide_move() = encode(*group_.wholeGain);
    *nest_.mutable_rates() = group_.replay.rates();
    nest_.set_default_assembly(group_.replay.default_assembly());
    if (group_.winner && (group_.winner->origin == Option::Origin::Replay || group_.winner->inReplay))
      nest_.set_hinted_assembly(group_.replay.hinted_assembly());
    return nest_;
  }

private:
  /// The enclosing loop, which only a replay knows for the loop of an inlined function.
  [[nodiscard]] Mark outerOf(Mark mark) const {
    if (const auto own = replayed_.find(mark); own != replayed_.end() && own->second->has_within())
      for (const auto &[outer, loop] : replayed_)
        if (loop->id() == own->second->within())
          return outer;
    return builder_.loops().at(mark).parent;
  }

  void add(Mark mark, std::optional<unsigned> within, const std::vector<Mark> &all) {
    const unsigned index = nest_.loops_size();
    if (!indices_.emplace(mark, index).second)
      return;
    const ListedLoop &listed = builder_.loops().at(mark);
    v1::Loop &loop = *nest_.add_loops();
    loop.set_id(index);
    *loop.mutable_place() = usersPlaceOf(listed);
    loop.set_function(listed.userCalls.empty() ? listed.name : listed.userCalls[0].caller);
    loop.set_library_function(listed.userCalls.empty() ? "" : listed.userCalls[0].callee);
    if (within)
      loop.set_within(*within);
    v1::Effect &effect = *loop.mutable_by_default();
    effect.set_width(listed.width);
    effect.set_interleave(listed.interleave);
    effect.set_unroll(listed.unroll);
    effect.set_fully_unrolled(listed.fullyUnrolled);
    effect.set_replaced_by(listed.idiom);
    const v1::Loop *replayed = replayed_.contains(mark) ? replayed_.at(mark) : nullptr;
    if (replayed)
      loop.mutable_model()->set_counter(replayed->model().counter());
    nest_.add_trip_counts(replayed && !group_.replay.workloads().empty()
                              ? group_.replay.workloads(0).trip_counts(static_cast<int>(replayed->id()))
                              : 0);
    for (const Mark inner : all)
      if (outerOf(inner) == mark)
        add(inner, index, all);
  }

  const Group &group_;
  const Builder &builder_;
  std::map<Mark, const v1::Loop *> replayed_;
  std::map<Mark, unsigned> indices_;
  v1::HotNest nest_;
};

} // namespace

void reportNests(Candidates &candidates, const Builder &builder, v1::ProgramReport &report) {
  std::map<std::size_t, std::set<Mark>> byGroup;
  for (const auto &[mark, loop] : candidates.loops) {
    // A loop that the optimiser has removed is timed with the one around it.
    const Mark parent = builder.loops().at(mark).parent;
    const bool joinsParent = candidates.optimizedAway.contains(mark) && loop.kind() != v1::Verdict::FASTER &&
                             candidates.loops.contains(parent) &&
                             candidates.loops.at(parent).method() == v1::HotLoop::REPLAYED;
    const std::size_t group = candidates.shownGroupOf(joinsParent ? parent : mark);
    byGroup[group].insert(mark);
    std::ranges::copy_if(candidates.groups[group].marks, std::inserter(byGroup[group], byGroup[group].end()),
                         [&](Mark each) { return builder.loops().contains(each); });
  }
  for (const auto &[group, marks] : byGroup) {
    v1::HotNest nest = NestWriter(candidates.groups[group], builder).run(marks, candidates.loops);
    for (const Mark mark : marks)
      if (const auto hot = candidates.loops.find(mark); hot != candidates.loops.end()) {
        hot->second.set_nest(report.nests_size());
        // A replay may have cut the loop short.
        if (!hot->second.trip_counts().empty())
          nest.set_trip_counts(static_cast<int>(hot->second.loop()), hot->second.trip_counts(0));
      }
    *report.add_nests() = std::move(nest);
  }
}

} // namespace looptune
