#include "daemon/session/long_calls.h"

#include "daemon/session/variants.h"
#include "proto/failure.h"
#include "support/limits.h"

#include <absl/strings/str_join.h>

#include <bit>

namespace looptune {
namespace {

using Limits = TuningContext::CountsByLoop;

/// Tracing this many takes a second or two.
constexpr std::uint64_t mostTracedAccesses = std::uint64_t{1} << 27;
/// The part of the time left that the first attempt may take.
constexpr double firstShare = 0.5;

/// For an attempt after the first. With no budget, the time that it takes is made up for afterwards.
double secondsToPrepare(const TuningContext &context) {
  constexpr double share = 0.8;
  constexpr double leastWithoutBudget = 12;
  return std::max(share * context.deadline.left(), context.goals.mayTakeLonger ? leastWithoutBudget : 0);
}

bool mayBeShortened(const TuningContext &context, unsigned loop) {
  const wire::LoopStudy &study = context.study.loops(static_cast<int>(loop));
  // Where sizes are made up, smaller ones are the better answer.
  return !study.children().empty() && study.guards().countable() && !study.lacks_test() &&
         (study.model().constant_trip_count() > 0 || !context.goals.workloads[0].arguments().empty());
}

/// The limit for a loop of which the unfinished trace saw this many whole iterations.
std::uint64_t limitFor(double done) {
  // Fewer iterations hide what tiles and wide vectors gain.
  constexpr double wanted = 32;
  constexpr double partKept = 0.375;
  constexpr std::uint64_t widestGroup = 64;
  const auto count = static_cast<std::uint64_t>(std::max(partKept * done, std::min(done, wanted)));
  return count < widestGroup ? std::bit_floor(count) : count / widestGroup * widestGroup;
}

/// Empty if the time goes to a loop that cannot be shortened. The context has the unfinished trace.
Limits limitsFor(const TuningContext &context) {
  // A cheap nest may prepare what the others read, so it runs whole.
  constexpr double cheapShare = 0.05;
  const std::vector<double> shares = workShares(context);
  std::vector<unsigned> level = outermostLoops(context);
  Limits limits;
  while (!level.empty() && limits.size() + level.size() <= mostShortenedLoops) {
    const unsigned busiest = std::ranges::max(level, {}, [&](unsigned loop) { return shares[loop]; });
    // Recursion can make a loop its own descendant.
    if (!mayBeShortened(context, busiest) || limits.contains(busiest))
      break;
    if (const std::uint64_t limit = limitFor(std::max(context.tripCount(busiest) - 1, 0.0)); limit > 0) {
      for (const unsigned loop : level)
        if (mayBeShortened(context, loop) && (context.tripCount(loop) == 0 || shares[loop] > cheapShare))
          limits[loop] = limit;
      return limits;
    }
    limits[busiest] = 1;
    const auto &children = context.study.loops(static_cast<int>(busiest)).children();
    level.assign(children.begin(), children.end());
  }
  return {};
}

/// False if an inner loop grows as the outer one goes on, as in a triangular nest.
bool isAlike(const wire::Prepared &shortened, const wire::Prepared &further, const Limits &limits) {
  constexpr double leastPart = 0.8;
  for (int loop = 0; loop < shortened.iterations_size(); ++loop)
    if (!limits.contains(loop) &&
        shortened.report().trip_counts(loop) < leastPart * further.report().trip_counts(loop))
      return false;
  return true;
}

std::string describe(const TuningContext &context, const Limits &limits) {
  const auto name = [&](std::string *out, const auto &each) {
    const auto skip = context.skips.find(each.first);
    absl::StrAppend(
        out,
        skip == context.skips.end() ? absl::StrCat("the first ", each.second)
                                    : absl::StrCat("the ", each.second, " after the first ", skip->second),
        " of the loop at line ", context.function.loops(static_cast<int>(each.first)).place().line());
  };
  return "a whole call takes too long, so each time is that of some iterations: " +
         absl::StrJoin(limits, " and ", name);
}

/// Moves the limited loops on to where most of a triangle's work is. False if their whole counts are not
/// known, or are so little more than was traced that the call had better be timed whole.
bool skipAhead(TuningContext &context, const wire::Study &whole, const wire::Prepared &unfinished) {
  // Half the work of a triangle comes after 0.71 of its rows, and of a pyramid after 0.79.
  constexpr double skippedPart = 0.7;
  constexpr double leastUntraced = 1.5;
  constexpr std::uint64_t mostRun = 32;
  Limits limits = context.limits;
  Limits skips;
  for (auto &[loop, limit] : limits) {
    const auto id = static_cast<int>(loop);
    const double count =
        std::max(context.tripCount(loop), static_cast<double>(whole.loops(id).model().constant_trip_count()));
    if (count > leastUntraced * std::max<double>(unfinished.report().trip_counts(id), limit)) {
      skips[loop] = static_cast<std::uint64_t>(skippedPart * count);
      limit = std::min(limit, mostRun);
    }
  }
  if (skips.empty())
    return false;
  const wire::Prepared atStart = context.workloads[0];
  context.reopen(limits, skips);
  try {
    context.prepare(secondsToPrepare(context), mostTracedAccesses);
    if (context.workloads[0].unfinished()) {
      const double done = context.workloads[0].iterations(static_cast<int>(skips.begin()->first));
      for (const auto &[loop, skip] : skips)
        context.limits[loop] =
            std::max<std::uint64_t>(limitFor(std::max(done - 1, 0.0) / static_cast<double>(skips.size())), 1);
      context.prepare(secondsToPrepare(context));
    }
  } catch (const Failure &failure) {
    // An iteration may need what the skipped ones would have stored.
    if (failure.code() != v1::Error::CRASHED && failure.code() != v1::Error::TIMED_OUT)
      throw;
    return false;
  }
  // A loop with no plain counter cannot skip, and is then as short as before.
  return !isAlike(atStart, context.workloads[0], limits);
}

/// False if the call could not be shortened, and then the context is open as it was.
bool shorten(TuningContext &context) {
  const Limits limits = limitsFor(context);
  if (limits.empty())
    return false;
  const wire::Prepared unfinished = context.workloads[0];
  const wire::Study whole = context.study;
  context.reopen(limits);
  context.prepare(secondsToPrepare(context));
  if (!isAlike(context.workloads[0], unfinished, limits) && !skipAhead(context, whole, unfinished)) {
    context.reopen({});
    return false;
  }
  wire::Prepared &workload = context.workloads[0];
  for (const auto &[loop, limit] : limits) {
    const v1::LoopModel &real = whole.loops(static_cast<int>(loop)).model();
    v1::LoopModel &model = *context.study.mutable_loops(static_cast<int>(loop))->mutable_model();
    model.set_trip_count(real.trip_count());
    model.set_constant_trip_count(real.constant_trip_count());
    if (real.constant_trip_count() > 0)
      workload.mutable_report()->set_trip_counts(static_cast<int>(loop),
                                                 static_cast<double>(real.constant_trip_count()));
  }
  workload.add_notes(describe(context, context.limits));
  return true;
}

} // namespace

void prepareShortening(TuningContext &context, double secondsPerCall) {
  const bool mayShorten = context.goals.workloads.size() == 1 &&
                          !context.goals.workloads[0].has_recording() &&
                          std::ranges::any_of(outermostLoops(context),
                                              [&](unsigned loop) { return mayBeShortened(context, loop); });
  if (!mayShorten)
    return context.prepare(secondsPerCall);
  context.prepare(std::max(secondsPerCall, firstShare * context.deadline.left()), mostTracedAccesses);
  if (context.workloads[0].unfinished() && !shorten(context))
    context.prepare(secondsToPrepare(context));
}

} // namespace looptune
