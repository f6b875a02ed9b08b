#include "daemon/measure/sizes.h"

#include "proto/failure.h"

#include <absl/strings/str_join.h>

#include <set>

namespace looptune {
namespace {

/// The trip counts to try. Few are multiples of a vector's length, since a wide hint loses in the remainder.
constexpr std::array ladder{4.0, 10.0, 24.0, 50.0, 100.0, 250.0, 1000.0, 4000.0, 16000.0, 64000.0};

std::string spell(const std::map<std::string, std::int64_t> &sizes) {
  return absl::StrJoin(sizes, ", ", absl::PairFormatter("="));
}

} // namespace

void SizeSweep::run(const Candidates &candidates, bool seeksCliffs) {
  const Deadline &deadline = context_.deadline;
  points_.resize(candidates.size());
  if (context_.model(loop_).constant_trip_count() > 0)
    return;
  const double callSeconds = context_.workloads[0].report().nanoseconds_per_call() * 1e-9;
  // A traced call takes some hundred times as long as a vectorised one. A slow one is made smaller first.
  complete_ = deadline.left() > 0.005 + std::min(300 * callSeconds, std::max(0.3, callSeconds));
  if (!complete_)
    return;
  wire::FindSize request;
  request.set_loop(loop_);
  size_ = context_.runner.findSize(request);
  if (size_.name().empty())
    return;

  // A nest's tests cost the most where all its sizes are small at once, and most cliffs lie there.
  constexpr double fewTrips = 50;
  // Each point traces a call. So the sweep ends at calls of these lengths: far beyond the workload's count,
  // nearer to it, and among the few trips.
  constexpr double longestCall = 15e-6;
  constexpr double longestShorterCall = 100e-6;
  constexpr double longestWithFew = 500e-6;
  const double own = size_.trips();
  double lastSeconds = 0;
  std::set<double> counts(ladder.begin(), ladder.end());
  // The worst count fills the default's last step, and leaves the candidate nearly a whole one.
  const unsigned usual = stepOf(context_.byDefault(loop_));
  for (const Candidate *candidate : candidates)
    if (const unsigned step = stepOf(candidate->trial.effects(static_cast<int>(loop_)));
        seeksCliffs && step > usual)
      for (const unsigned steps : {1, 2, 4, 8})
        counts.insert((steps * step) - usual);
  for (const double trips : counts) {
    const std::int64_t value = size_.value() + std::llround((trips - own) / size_.slope());
    const bool covered = std::ranges::any_of(context_.workloads, [&](const wire::Prepared &workload) {
      return std::abs(std::log(workload.report().trip_counts(static_cast<int>(loop_)) / trips)) < 0.1;
    });
    if (value <= 0 || covered)
      continue;
    if (lastSeconds > (trips > 4 * own ? longestCall : longestShorterCall) &&
        (trips > fewTrips || lastSeconds > longestWithFew))
      break;
    if (deadline.left() < 0.01 + (1000 * lastSeconds)) {
      complete_ = trips > own;
      break;
    }
    lastSeconds = measure({{size_.name(), value}}, candidates, deadline.left() / 2).value_or(lastSeconds);
    if (const Sizes all = seeksCliffs && trips <= fewTrips ? shrunkWith(value) : Sizes(); all.size() > 1)
      measure(all, candidates, deadline.left() / 2);
  }
}

SizeSweep::Sizes SizeSweep::shrunkWith(std::int64_t value) const {
  // A size this small is a filter's length or the like, which stays as the data shrinks.
  constexpr std::int64_t smallest = 5;
  Sizes sizes{{size_.name(), value}};
  wire::FindSize request;
  for (const unsigned inner : nestOf(context_, loop_)) {
    request.set_loop(inner);
    if (const wire::Size size = context_.runner.findSize(request);
        value < size_.value() && size.value() > smallest)
      sizes.emplace(size.name(), std::max(size.value() * value / size_.value(), smallest));
  }
  return sizes;
}

void SizeSweep::race(const Sizes &sizes, const Candidates &candidates, double seconds) const {
  constexpr unsigned rounds = 12;
  wire::Prepare request;
  request.set_number(context_.workloads.size());
  request.set_like(0);
  request.set_seconds(std::min(seconds, 0.5));
  for (const auto &[name, value] : sizes) {
    v1::Argument &argument = *request.mutable_workload()->add_arguments();
    argument.set_name(name);
    argument.set_constant(std::to_string(value));
  }
  context_.goals.log(Stage::Measure, "loop ", loop_, " is timed with ", spell(sizes));
  wire::Prepared prepared;
  try {
    prepared = context_.runner.prepare(request);
  } catch (const Failure &failure) {
    if (failure.code() == v1::Error::INTERNAL)
      throw;
    return;
  }

  std::vector<unsigned> numbers{0};
  bool branches = false;
  for (const Candidate *candidate : candidates) {
    numbers.push_back(candidate->built.number());
    branches |= context_.branchesOnData(candidate->built);
  }
  // Branches that a predictor has learned may beat any vector, so the worse of the two figures stands.
  for (const bool rotating : branches ? std::vector{true, false} : std::vector{false}) {
    const wire::Times times = context_.race(request.number(), numbers, rounds, rotating);
    for (int arm = 1; arm < times.arms_size(); ++arm) {
      Candidate &candidate = *candidates[arm - 1];
      if (times.arms(arm).has_fault() && !times.arms(0).has_fault())
        candidate.disqualify(v1::Trial::CRASHED,
                             "with " + spell(sizes) + ", " + times.arms(arm).fault().message());
      const LogRatios ratios = ratiosOf(times, arm);
      if (ratios.empty())
        continue;
      const SweptPoint point{prepared.report(), estimateSpeedup(ratios, 1)};
      SweptPoint &known =
          context_.sweptPoints.try_emplace({spell(sizes), candidate.trial.code_hash()}, point).first->second;
      if (point.speedup.estimate < known.speedup.estimate)
        known = point;
    }
  }
}

std::optional<double> SizeSweep::measure(const Sizes &sizes, const Candidates &candidates, double seconds) {
  const auto knownOf = [&](const Candidate *candidate) {
    const auto known = context_.sweptPoints.find({spell(sizes), candidate->trial.code_hash()});
    return known == context_.sweptPoints.end() ? nullptr : &known->second;
  };
  if (!std::ranges::all_of(candidates, knownOf))
    race(sizes, candidates, seconds);
  std::optional<double> secondsPerCall;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const SweptPoint *known = knownOf(candidates[index]);
    if (!known)
      continue;
    secondsPerCall = known->workload.nanoseconds_per_call() * 1e-9;
    v1::Verdict::SizePoint point;
    point.set_trip_count(known->workload.trip_counts(static_cast<int>(loop_)));
    *point.mutable_speedup() = encode(known->speedup);
    // Of two points at one count, the worse stands.
    std::vector<v1::Verdict::SizePoint> &points = points_[index];
    if (points.empty() || points.back().trip_count() != point.trip_count())
      points.push_back(point);
    else if (point.speedup().estimate() < points.back().speedup().estimate())
      points.back() = point;
  }
  return secondsPerCall;
}

double SizeSweep::whenShorter(std::size_t index) const {
  double logSum = 0;
  int count = 0;
  for (const v1::Verdict::SizePoint &point : points_[index])
    if (point.trip_count() < context_.tripCount(loop_)) {
      logSum += std::log(point.speedup().estimate());
      ++count;
    }
  return count == 0 ? 1 : std::exp(logSum / count);
}

TripLimits SizeSweep::limitsOf(const Candidate &candidate, const v1::Verdict &verdict) const {
  constexpr double safeSteps = 4;
  const auto &measured = verdict.measurement().by_workload();
  const double own =
      context_.workloads[std::ranges::max_element(measured, {}, &v1::Speedup::estimate) - measured.begin()]
          .report()
          .trip_counts(static_cast<int>(loop_));
  if (!size_.name().empty()) {
    // Outside the limits that it has, only its tests cost time.
    const Settings guards = guardsOn(candidate.variant(), loop_);
    std::vector<TripPoint> points;
    for (const v1::Verdict::SizePoint &point : verdict.by_size())
      if (point.trip_count() >= guards.minTrips &&
          (guards.maxTrips == 0 || point.trip_count() <= guards.maxTrips))
        points.push_back(
            {point.trip_count(), point.speedup().estimate() < slowerBelow && point.speedup().high() < 1});
    return limitsAround(own, points);
  }
  // The lanes of an outer loop narrow by themselves on a short count.
  if (settingsOn(candidate.variant(), loop_, context_.goals.dialect).value_or(Settings()).outerWidth > 0)
    return {};
  if (context_.model(loop_).constant_trip_count() > 0 || context_.byDefault(loop_).width() <= 1 ||
      !context_.study.loops(static_cast<int>(loop_)).guards().countable())
    return {};
  const double usual = stepOf(context_.byDefault(loop_));
  const double step = stepOf(candidate.trial.effects(static_cast<int>(loop_)));
  if (step > usual)
    return {.least = static_cast<unsigned>(
                std::clamp(own / 2, std::min(step, own / limitMargin), safeSteps * step))};
  return {.most =
              step < usual && own < safeSteps * usual ? static_cast<unsigned>(std::max(2 * own, usual)) : 0};
}

void SizeSweep::report(std::size_t index, v1::Verdict &verdict) const {
  using Point = v1::Verdict::SizePoint;
  std::vector<Point> points = points_[index];
  const auto &measured = verdict.measurement().by_workload();
  const auto best = std::ranges::max_element(measured, {}, &v1::Speedup::estimate) - measured.begin();
  for (int workload = 0; workload < measured.size(); ++workload) {
    Point &point = points.emplace_back();
    point.set_trip_count(context_.workloads[workload].report().trip_counts(static_cast<int>(loop_)));
    *point.mutable_speedup() = measured[workload];
  }
  const double anchor = context_.workloads[best].report().trip_counts(static_cast<int>(loop_));
  std::ranges::sort(points, {}, &Point::trip_count);

  const auto holds = [&](const Point &point) {
    return point.speedup().estimate() >= 1 + context_.goals.minGain;
  };
  auto from = std::ranges::find(points, anchor, &Point::trip_count);
  auto to = from;
  while (from != points.begin() && holds(*(from - 1)))
    --from;
  while (to + 1 != points.end() && holds(*(to + 1)))
    ++to;
  verdict.set_holds_from(from->trip_count());
  verdict.set_holds_to(to->trip_count());
  verdict.mutable_by_size()->Add(points.begin(), points.end());
  const auto slower = [](const Point &point) { return point.speedup().estimate() < slowerBelow; };
  if (size_.made_up() && (!complete_ || std::ranges::any_of(points, slower)))
    verdict.set_needs_argument(size_.name());
  if (!size_.name().empty() || context_.model(loop_).constant_trip_count() > 0)
    return;
  // It is unknown which input sets the trip count, so the first made-up one is named. Scalars come first.
  const auto &inputs = context_.workloads[0].report().inputs();
  const auto madeUp = std::ranges::find_if(inputs, &v1::WorkloadReport::Input::made_up);
  if (madeUp != inputs.end() &&
      (context_.goals.workloads[0].arguments().empty() || (!complete_ && !madeUp->buffer())))
    verdict.set_needs_argument(madeUp->name());
}

} // namespace looptune
