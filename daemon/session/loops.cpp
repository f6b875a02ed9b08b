#include "daemon/session/loops.h"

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
    traits.insert(absl::StrCat("slice ", slice.stored(), slice.pattern(), slice.consecutive(),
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

void place(wire::Study &study, unsigned loop, const std::string &name) {
  wire::LoopStudy &own = *study.mutable_loops(static_cast<int>(loop));
  if (!own.has_model() || !own.model().nest_place().empty())
    return;
  own.mutable_model()->set_nest_place(name);
  for (int rank = 0; rank < own.children_size(); ++rank)
    place(study, own.children(rank), absl::StrCat(name, ".", rank));
}

double workOf(const TuningContext &context, unsigned loop, const wire::Prepared &workload, int depth) {
  const wire::LoopStudy &study = context.study.loops(static_cast<int>(loop));
  double own = study.cost().instructions();
  double inner = 0;
  for (const unsigned child : study.children())
    if (depth < 16) {
      own -= context.study.loops(static_cast<int>(child)).cost().instructions();
      inner += workOf(context, child, workload, depth + 1);
    }
  return (std::max(own, 1.0) * workload.iterations(static_cast<int>(loop))) + inner;
}

std::set<unsigned> innerLoopsOf(const wire::Study &study) {
  std::set<unsigned> inner;
  for (const wire::LoopStudy &each : study.loops())
    inner.insert(each.children().begin(), each.children().end());
  return inner;
}

} // namespace

std::set<unsigned> nestOf(const TuningContext &context, unsigned loop) {
  std::set<unsigned> nest{loop};
  for (std::vector<unsigned> pending{loop}; !pending.empty();) {
    const wire::LoopStudy &study = context.study.loops(static_cast<int>(pending.back()));
    pending.pop_back();
    std::ranges::copy_if(study.children(), std::back_inserter(pending),
                         [&](unsigned child) { return nest.insert(child).second; });
  }
  return nest;
}

std::vector<unsigned> outermostLoops(const TuningContext &context) {
  const std::set<unsigned> inner = innerLoopsOf(context.study);
  std::vector<unsigned> loops;
  for (int loop = 0; loop < context.study.loops_size(); ++loop)
    if (!inner.contains(loop) && !context.study.loops(loop).unrolled_early())
      loops.push_back(loop);
  return loops;
}

std::vector<unsigned> outermostOf(const TuningContext &context, const std::vector<unsigned> &loops) {
  std::vector<unsigned> outermost;
  std::ranges::copy_if(loops, std::back_inserter(outermost), [&](unsigned loop) {
    return std::ranges::none_of(
        loops, [&](unsigned outer) { return outer != loop && nestOf(context, outer).contains(loop); });
  });
  return outermost;
}

std::vector<double> workShares(const TuningContext &context) {
  const auto count = static_cast<unsigned>(context.study.loops_size());
  const std::vector<unsigned> outermost = outermostLoops(context);
  std::vector<double> shares(count);
  for (const wire::Prepared &workload : context.workloads) {
    double total = 1;
    for (const unsigned loop : outermost)
      total += workOf(context, loop, workload, 0);
    for (unsigned loop = 0; loop < count; ++loop) {
      double work = workOf(context, loop, workload, 0);
      for (const unsigned called : context.study.loops(static_cast<int>(loop)).called())
        work += workOf(context, called, workload, 0);
      shares[loop] = std::clamp(work / total, shares[loop], 1.0);
    }
  }
  return shares;
}

void placeLoops(wire::Study &study) {
  constexpr std::size_t digits = 16;
  const std::set<unsigned> nested = innerLoopsOf(study);
  for (int loop = 0; loop < study.loops_size(); ++loop)
    if (!nested.contains(loop) && !study.loops(loop).children().empty())
      place(study, loop, sha256(shapeOf(study, loop, 0)).substr(0, digits));
}

} // namespace looptune
