#include "daemon/worker/execute/workload.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/execute/outputs.h"
#include "daemon/worker/execute/proportions.h"
#include "daemon/worker/inputs/input_report.h"
#include "support/deadline.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <cstring>

namespace looptune {

namespace {

/// How long the trace of a smaller workload should take.
constexpr double smallSeconds = 0.002;

std::vector<Recipe::Guess> guesses(const Program &program) {
  const std::int64_t size = sizeAtDepth(program.depth);
  const std::int64_t small = std::min<std::int64_t>(size, 16);
  std::vector<Recipe::Guess> all{{.size = size, .wideBound = program.indexesByData ? 1024 : 0},
                                 {.size = size, .wideBound = 32, .flags = false},
                                 {.size = size, .wideBound = 8, .narrowBound = 8},
                                 {.size = small, .wideBound = small, .narrowBound = small},
                                 {.size = 4, .wideBound = 4, .narrowBound = 4, .flags = false}};
  if (program.depth > 1)
    all.insert(all.begin() + 2, {.size = size, .wideBound = size, .squared = true});
  return all;
}

void requireEnoughContents(const Input &input) {
  for (const Buffer &buffer : input.buffers())
    if (const Recipe::Given *given = buffer.plan->given;
        given && given->contents && buffer.loaded.end > std::ssize(*given->contents))
      throw Failure(v1::Error::NO_VALID_INPUT,
                    absl::StrCat("the function reads ", buffer.loaded.end, " bytes of `", buffer.name(),
                                 "`, and its file has ", given->contents->size(),
                                 "; set the sizes with --arg"));
}

/// Memory that a global keeps must outlive the call, so it cannot come from a heap that starts afresh.
bool keepsHeapInGlobal(const Input &input) {
  for (const Buffer &buffer : input.buffers())
    for (const auto &[offset, before] : buffer.pages)
      for (std::size_t at = 0; buffer.underGlobal() && at + sizeof(void *) <= before.size();
           at += sizeof(void *)) {
        void *pointer = nullptr;
        std::memcpy(static_cast<void *>(&pointer), buffer.base + offset + at, sizeof pointer);
        if (heap::contains(pointer))
          return true;
      }
  return false;
}

} // namespace

void Workload::prepare(const wire::Prepare &request, const Workload *like) {
  Attempt chosen =
      like ? attempt(like->smaller().recipe()->with(request.workload()), request.seconds()) : guess(request);
  if (chosen.trace.gaveUp) {
    chosen_ = std::move(chosen);
    return;
  }
  if (chosen.fault) {
    const Failure failure = runtime_.explain(*chosen.fault, chosen.input.get());
    if (failure.code() == v1::Error::BAD_REQUEST)
      throw Failure(failure.error());
    const bool inputsMatter = failure.code() != v1::Error::MISSING_SYMBOL;
    throw Failure(
        failure.code(),
        absl::StrCat("the function ", failure.what(),
                     failure.code() == v1::Error::TIMED_OUT && !request.workload().arguments().empty()
                         ? "; if it only needs longer, give it smaller sizes or raise --budget"
                         : "",
                     inputsMatter ? "; " + adviceFor(*chosen.input, *chosen.fault) : ""),
        failure.error().symbol());
  }
  requireEnoughContents(*chosen.input);
  chosen_ = std::move(chosen);
  if (!chosen_.leaks || heap::isActive())
    return;
  heap::setActive(true);
  first().restore();
  heap::setActive(!runtime_.call(runtime_.baseline(), first(), callLimit()) && !keepsHeapInGlobal(first()));
}

Workload::Attempt Workload::attempt(std::shared_ptr<Recipe> recipe, double seconds,
                                    const wire::Prepare &request) const {
  Attempt attempt{.recipe = recipe, .input = runtime_.makeInput(std::move(recipe), {})};
  const Stopwatch watch;
  attempt.fault = runtime_.trace(*attempt.input, seconds, attempt.trace, request);
  attempt.seconds = watch.seconds();
  // Run the optimised code too, since it may load speculatively what the source loads conditionally.
  attempt.input->restore();
  if (!attempt.fault)
    attempt.fault = runtime_.call(runtime_.baseline(), *attempt.input, seconds);
  attempt.leaks = heap::hasLeaked();
  return attempt;
}

Workload::Attempt Workload::guess(const wire::Prepare &request) const {
  constexpr int perfect = 4;
  constexpr double slowSeconds = 0.25;
  const Deadline deadline(request.seconds());
  std::optional<Attempt> best;
  std::vector<Recipe::Guess> all = guesses(runtime_.program());
  if (const auto fitted = fitProportions(runtime_, all[0], request.workload()))
    all.insert(all.begin(), *fitted);
  for (Recipe::Guess &guess : all) {
    guess.limits = {request.limits().begin(), request.limits().end()};
    guess.skips = {request.skips().begin(), request.skips().end()};
    guess = fitLengths(runtime_, std::move(guess), request.workload(), deadline.left() / 2);
    // The first guess gets most of the time, since the user's sizes may simply be large.
    Attempt next = attempt(Recipe(guess).with(request.workload()),
                           deadline.left() * (request.workload().arguments().empty() ? 0.5 : 0.8), request);
    if (next.trace.gaveUp && !best)
      return next;
    if (!best || next.merit() > best->merit() ||
        (next.merit() == best->merit() && best->seconds > slowSeconds && next.seconds < best->seconds / 4))
      best = std::move(next);
    const bool hopeless = best->fault && runtime_.explain(*best->fault).code() == v1::Error::MISSING_SYMBOL;
    // Where sizes are given or constant, no later guess would be quicker.
    const bool quick = best->seconds < slowSeconds || !request.workload().arguments().empty() ||
                       integerScalars(*best->input).empty();
    if (hopeless || (best->merit() == perfect && quick) ||
        (!best->fault && deadline.left() < 3 * best->seconds))
      break;
  }
  return std::move(*best); // NOLINT(bugprone-unchecked-optional-access): there is always a first guess.
}

std::vector<std::uint64_t> Workload::Attempt::iterations() const {
  std::vector<std::uint64_t> counts(trace.loops.size());
  std::ranges::transform(trace.loops, counts.begin(), &Trace::Loop::iterations);
  return counts;
}

std::unique_ptr<Workload> Workload::shrink(double wantedSeconds) const {
  // A guard may test a count of up to this for its value.
  constexpr std::int64_t smallest = 32;
  const double factor =
      std::pow(wantedSeconds / chosen_.seconds, 1.0 / std::max(runtime_.program().depth, 1));
  std::map<std::string, std::int64_t> sizes;
  for (const Recipe::Plan *scalar : integerScalars(first()))
    if (scalar->scalar > smallest)
      sizes[scalar->path] = std::max(smallest, static_cast<std::int64_t>(scalar->scalar * factor));
  const auto attemptWith = [&](const std::map<std::string, std::int64_t> &values) {
    std::shared_ptr<Recipe> changed = recipe()->withoutSkips();
    for (const auto &[path, value] : values)
      changed = changed->with(path, value);
    return attempt(std::move(changed), callLimit());
  };
  if (sizes.empty())
    return nullptr;
  auto small = std::make_unique<Workload>(runtime_);
  small->chosen_ = attemptWith(sizes);
  // What is no size keeps its value, since a guard may test that.
  for (const auto all = sizes; const auto &[path, value] : all) {
    auto others = sizes;
    others.erase(path);
    if (others.empty())
      break;
    if (Attempt next = attemptWith(others); !next.fault && next.iterations() == small->chosen_.iterations()) {
      small->chosen_ = std::move(next);
      sizes = std::move(others);
    }
  }
  const auto runsToo = [](std::uint64_t ours, std::uint64_t theirs) { return (ours > 0) == (theirs > 0); };
  if (small->chosen_.merit() < chosen_.merit() || small->chosen_.iterations() == chosen_.iterations() ||
      !std::ranges::equal(small->chosen_.iterations(), chosen_.iterations(), runsToo))
    return nullptr;
  small->smaller_.emplace();
  return small;
}

/// A limit would hide the trip counts that the checks and the other sizes are for.
std::unique_ptr<Workload> Workload::shrinkAndRunWhole() const {
  constexpr double patience = 2;
  std::unique_ptr<Workload> small = shrink(smallSeconds);
  // A triangle's first rows are the same at any size above their number.
  if (!small)
    small = shrink(0);
  if (!small)
    return nullptr;
  auto whole = std::make_unique<Workload>(runtime_);
  whole->chosen_ = attempt(small->recipe()->withoutLimits(), patience);
  if (whole->chosen_.merit() < small->chosen_.merit())
    return small;
  small = whole->isSlow() ? whole->shrink(smallSeconds) : nullptr;
  whole->smaller_.emplace();
  return small ? std::move(small) : std::move(whole);
}

/// That of a shortened loop follows from a smaller size, if an input sets it.
double Workload::wholeTripCount(unsigned loop) const {
  if (const wire::Size size = recipe()->guess().limits.contains(loop) ? findSize(loop) : wire::Size();
      !size.name().empty())
    for (const Recipe::Plan *scalar : integerScalars(first()))
      if (scalar->path == size.name())
        return size.trips() + (size.slope() * static_cast<double>(scalar->scalar - size.value()));
  return trace().loops[loop].tripCount();
}

const Workload &Workload::smaller() const {
  if (!smaller_ && !recipe()->guess().limits.empty())
    smaller_ = shrinkAndRunWhole();
  if (!smaller_)
    smaller_ = isSlow() ? shrink(smallSeconds) : nullptr;
  return *smaller_ ? **smaller_ : *this;
}

double Workload::callLimit() const {
  return 0.05 + (20 * chosen_.seconds);
}

wire::Prepared Workload::report() const {
  wire::Prepared prepared;
  *prepared.mutable_report() = reportInputs(first());
  for (unsigned id = 0; id < trace().loops.size(); ++id) {
    const Trace::Loop &loop = trace().loops[id];
    prepared.mutable_report()->add_trip_counts(wholeTripCount(id));
    prepared.add_iterations(static_cast<double>(loop.iterations));
    if (!loop.dependenceAt)
      continue;
    std::string place = "one place";
    if (const Buffer *buffer = first().bufferAt(loop.dependenceAt))
      buffer->leafAt(loop.dependenceAt - buffer->base, place);
    (*prepared.mutable_dependences())[id] =
        absl::StrCat("a run showed that ", place, " is stored in one iteration and used in another, ",
                     loop.distance, " apart");
  }
  for (const Buffer &buffer : first().buffers())
    prepared.set_touched_bytes(prepared.touched_bytes() + static_cast<double>(buffer.touched().size()));
  prepared.set_working_set_bytes(prepared.touched_bytes());
  prepared.set_unfinished(trace().gaveUp);
  if (prepared.unfinished())
    return prepared;
  if (trace().undefined)
    prepared.add_notes("on these inputs the function does something undefined, such as a signed overflow; "
                       "give it realistic ranges with --arg NAME=LOW..HIGH");

  first().restore();
  const bool ran = !runtime_.call(runtime_.baseline(), first(), callLimit());
  Comparator exactly;
  const Outputs outputs(first());
  first().restore();
  prepared.set_repeatable(ran && !runtime_.call(runtime_.baseline(), first(), callLimit()) &&
                          outputs.firstDifference(exactly).empty());
  return prepared;
}

wire::Size Workload::findSize(unsigned loop) const {
  if (&smaller() != this) {
    wire::Size size = smaller().findSize(loop);
    size.set_made_up(std::ranges::any_of(integerScalars(first()), [&](const Recipe::Plan *each) {
      return each->path == size.name() && !each->given;
    }));
    return size;
  }
  wire::Size best;
  const double trips = trace().loops.at(loop).tripCount();
  for (const Recipe::Plan *scalar : integerScalars(first())) {
    const auto value = static_cast<std::int64_t>(std::min<long double>(scalar->scalar, INT64_MAX));
    const std::int64_t other = value >= 16 ? value / 2 : value + 8;
    const auto [known, isNew] = resized_.try_emplace(scalar->path);
    Trace &changed = known->second;
    if (isNew &&
        runtime_.trace(*runtime_.makeInput(recipe()->with(scalar->path, other), {}), callLimit(), changed))
      changed = {};
    if (changed.loops.empty() || changed.loops[loop].entries == 0)
      continue;
    const double slope = (changed.loops[loop].tripCount() - trips) / static_cast<double>(other - value);
    // A size changes the trip count in proportion. A smaller change is noise from the data.
    if (slope > best.slope() &&
        std::abs(changed.loops[loop].tripCount() - trips) > std::min(trips / 8, 1.0)) {
      best.set_name(scalar->path);
      best.set_value(value);
      best.set_made_up(!scalar->given);
      best.set_slope(slope);
      best.set_trips(trips);
    }
  }
  return best;
}

} // namespace looptune
