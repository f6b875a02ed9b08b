#include "client/program/shapes.h"

#include "passes/hint/shape_plan.h"

namespace looptune {
namespace {

/// Shapes that differ by a smaller factor seldom want different plans.
constexpr double leastGap = 2;

double workOf(const Burst::Call &call) {
  return std::max(static_cast<double>(call.header.work), 1.0);
}

double partOf(const Burst::Call &call, const Burst &burst) {
  double all = 0;
  for (const Burst::Call &each : burst.calls)
    all += workOf(each);
  return workOf(call) / all;
}

/// The loops around this one, and itself, from the outermost on.
std::vector<Mark> pathTo(Mark mark, const std::map<Mark, Mark> &outer) {
  std::vector<Mark> path{mark};
  while (outer.contains(path.front()) && path.size() <= outer.size())
    path.insert(path.begin(), outer.at(path.front()));
  return path;
}

/// The option's hints, all in one copy that runs only if the loop `tested` passes `test`. The copy holds the
/// loops of the `general` plan too, whose own copy would otherwise hide it. Empty if no loop is around them
/// all.
std::map<Mark, Hint> behindTest(const Option &option, const Option &general, Mark tested,
                                const Settings &test, const std::map<Mark, Mark> &outer) {
  std::map<Mark, Hint> hints{{tested, {}}};
  std::vector<Mark> shared = pathTo(tested, outer);
  for (const auto &[mark, entry] : option.hints)
    hints[mark] = entry.hint;
  for (const Option *each : {&option, &general})
    for (const auto &[mark, entry] : each->hints)
      shared.erase(std::ranges::mismatch(shared, pathTo(mark, outer)).in1, shared.end());
  if (shared.empty())
    return {};
  hints.try_emplace(shared.back());
  for (auto &[mark, hint] : hints) {
    Settings guards = guardsOf(readSettings(hint));
    guards.enclosed = mark != shared.back();
    if (mark == tested) {
      guards.minTrips = std::max(guards.minTrips, test.minTrips);
      guards.maxTrips = guards.maxTrips > 0 && (test.maxTrips == 0 || guards.maxTrips < test.maxTrips)
                            ? guards.maxTrips
                            : test.maxTrips;
    }
    hint = behindGuards(guards == Settings{} ? Settings{.minTrips = 1} : guards, hint);
  }
  return hints;
}

} // namespace

Burst CallShape::within(const Burst &burst) const {
  Burst own{.site = burst.site, .standsFor = burst.standsFor, .work = burst.work};
  for (const Burst::Call &call : burst.calls)
    if (calls.contains(&call)) {
      own.calls.push_back(call);
      own.accesses += burst.accesses * partOf(call, burst);
    }
  return own;
}

std::optional<std::array<CallShape, 2>> partByShape(const std::vector<const Burst *> &bursts) {
  constexpr double leastPart = 0.15;
  using Call = const Burst::Call *;
  const auto trips = [](Call call) { return std::max(static_cast<double>(call->header.trips), 1.0); };
  const auto workPerTrip = [&](Call call) { return workOf(*call) / trips(call); };
  double total = 0;
  std::vector<Call> calls;
  std::map<Call, double> importance;
  for (const Burst *burst : bursts)
    for (const Burst::Call &call : burst->calls)
      total += importance[calls.emplace_back(&call)] = burst->importance() * partOf(call, *burst);
  std::optional<std::array<CallShape, 2>> best;
  double widest = leastGap;
  for (const auto &sizeOf : std::array<std::function<double(Call)>, 2>{trips, workPerTrip}) {
    std::ranges::sort(calls, {}, sizeOf);
    double part = 0;
    for (auto next = calls.begin(); next != calls.end() && next + 1 != calls.end();) {
      part += importance[*next++] / total;
      if (const double gap = sizeOf(*next) / sizeOf(next[-1]);
          gap >= widest && part >= leastPart && part <= 1 - leastPart) {
        widest = gap;
        best = {CallShape{1, {calls.begin(), next}, part}, CallShape{2, {next, calls.end()}, 1 - part}};
      }
    }
  }
  return best;
}

std::optional<Option> joinShapes(std::array<ShapeWinner, 2> winners, double together,
                                 const std::map<Mark, Mark> &outer,
                                 const std::function<LockEntry(Mark)> &plainEntry) {
  // A second copy makes the binary larger, and separate searches each gain a little by luck.
  constexpr double leastGain = 1.1;
  const double apart = 1 / ((winners[0].part / winners[0].speedup) + (winners[1].part / winners[1].speedup));
  if (apart < leastGain * together || hasSameHints(winners[0].option, winners[1].option))
    return std::nullopt;
  if (winners[0].option.hints.empty())
    std::swap(winners[0], winners[1]);
  const auto &[first, second] = winners;
  Mark tested = 0;
  double widest = std::log(leastGap);
  for (const auto &[mark, trips] : first.trips)
    if (const double other = second.trips.contains(mark) ? second.trips.at(mark) : 0;
        trips > 0 && other > 0 && std::abs(std::log(trips / other)) >= widest) {
      widest = std::abs(std::log(trips / other));
      tested = mark;
    }
  if (tested == 0)
    return std::nullopt;
  const auto between = static_cast<unsigned>(
      std::min<double>(std::sqrt(first.trips.at(tested) * second.trips.at(tested)), INT32_MAX - 1));
  const std::map<Mark, Hint> guarded = behindTest(first.option, second.option, tested,
                                                  first.trips.at(tested) < second.trips.at(tested)
                                                      ? Settings{.maxTrips = std::max(between, 1U)}
                                                      : Settings{.minTrips = between + 1},
                                                  outer);
  if (guarded.empty())
    return std::nullopt;

  Option joined = second.option;
  for (const auto &[mark, hint] : guarded) {
    LockEntry &entry = joined.hints.try_emplace(mark, plainEntry(mark)).first->second;
    entry.hint = second.option.hints.empty() ? hint : Plans{hint, entry.hint}.joined();
  }
  joined.origin = Option::Origin::Replay;
  joined.inReplay.reset();
  return joined;
}

} // namespace looptune
