#include "daemon/worker/timing/call_timer.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/execute/limits.h"
#include "daemon/worker/inputs/recorded_memory.h"
#include "support/deadline.h"
#include "support/target/target.h"

#include <cfenv>
#include <cstring>
#include <utility>

namespace looptune {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
constexpr unsigned dataPlacements = 4;
/// A branch predictor learns fewer outcomes than this.
constexpr std::uint64_t unlearnable = std::uint64_t{1} << 16;

std::uint64_t iterationsOf(const Trace &trace) {
  std::uint64_t most = 1;
  for (const Trace::Loop &loop : trace.loops)
    most = std::max(most, loop.iterations);
  return most;
}

} // namespace

void CallTimer::calibrate(const CallTimer *like) {
  if (like) {
    weakestAlignment_ = like->weakestAlignment_;
    fewestRotating_ = dataPlacements;
  }
  Input &first = workload_.first();
  first.restore();
  const Stopwatch watch;
  if (const auto fault = runtime_.call(runtime_.baseline(), first, workload_.callLimit()))
    throw runtime_.explain(*fault, &first);
  secondsPerCall_ = watch.seconds();
  noteFeedback();
  sets_.push_back(setOf(first, false));
  shared_ = setOf(first, true);
  first.addMargins();
  first.addPassed(first, workload_.trace().passed);
  steadyCalls_ = countSteadyCalls();

  constexpr double enough = 10e-6;
  constexpr double slow = 5e-3;
  first.restore();
  const auto fault = runCatchingFaults(10 * workload_.callLimit(), [&] {
    for (int step = 0; step < 4 && secondsPerCall_ < slow; ++step) {
      const auto calls = static_cast<std::uint64_t>(enough / secondsPerCall_) + 1;
      secondsPerCall_ = std::clamp(repeated(runtime_.baseline(), calls, 0) / static_cast<double>(calls),
                                   1e-10, secondsPerCall_);
    }
  });
  if (fault)
    throw runtime_.explain(*fault, &first);
}

void CallTimer::noteFeedback() {
  constexpr std::int64_t fewBytes = 256;
  for (const Buffer &buffer : workload_.first().buffers()) {
    if (buffer.pages.empty())
      continue;
    accesses_[buffer.identity] = {buffer.loaded, buffer.stored};
    // A change that the trace did not see was made by a library function, which may read as well.
    const bool changed = std::ranges::any_of(buffer.pages, [&](const auto &page) {
      return std::memcmp(buffer.base + page.first, page.second.data(), page.second.size()) != 0;
    });
    if (buffer.role != Buffer::Role::Result &&
        (buffer.loaded.overlaps(buffer.stored) || (changed && buffer.stored.empty())))
      feedback_.insert(buffer.identity);
    readsSharedData_ |= buffer.underGlobal() && buffer.madeUp && buffer.loaded.size() > fewBytes;
  }
}

CallTimer::Set CallTimer::setOf(Input &input, bool underGlobals) const {
  Set set{.input = &input};
  for (Buffer &buffer : input.buffers()) {
    const auto seen = accesses_.find(buffer.identity);
    if (seen == accesses_.end() || buffer.underGlobal() != underGlobals)
      continue;
    const auto &[loaded, stored] = seen->second;
    if (buffer.madeUp && !loaded.empty())
      set.data.emplace_back(&buffer, loaded);
    if (!feedback_.contains(buffer.identity))
      continue;
    for (const auto &[offset, before] : buffer.pages)
      if (stored.overlaps({offset, offset + std::ssize(before)}) ||
          std::memcmp(buffer.base + offset, before.data(), before.size()) != 0)
        set.patches.push_back({buffer.base + offset, &before});
  }
  return set;
}

std::uint64_t CallTimer::countSteadyCalls() const {
  constexpr double longestSample = 100e-6;
  if (heap::isActive())
    return 1;
  if (feedback_.empty())
    return unlimited;
  if (runtime_.program().branchesOnData || secondsPerCall_ > longestSample)
    return 1;

  // A second call must take the same path as the first. It runs on a copy, to preserve the first's trace.
  const std::unique_ptr<Input> twin = runtime_.makeInput(workload_.recipe(), {});
  Trace second;
  if (runtime_.call(runtime_.baseline(), *twin, workload_.callLimit()) ||
      runtime_.trace(*twin, workload_.callLimit(), second) ||
      iterationsOf(second) != iterationsOf(workload_.trace()))
    return 1;
  for (const Buffer &buffer : twin->buffers())
    if (const auto first = accesses_.find(buffer.identity);
        first != accesses_.end() && first->second != std::pair(buffer.loaded, buffer.stored))
      return 1;

  // Denormals, infinities and NaNs each raise a flag as they first appear.
  const auto flagsAfter = [&](std::uint64_t calls) {
    twin->restore();
    std::feclearexcept(FE_ALL_EXCEPT);
    return runtime_.call(runtime_.baseline(), *twin, workload_.callLimit(), calls)
               ? -1
               : std::fetestexcept(FE_UNDERFLOW | FE_OVERFLOW | FE_INVALID);
  };
  constexpr std::uint64_t mostCalls = 4096;
  const int atFirst = flagsAfter(1);
  std::uint64_t steady = 1;
  for (const Stopwatch watch;
       steady < mostCalls && watch.seconds() < 20 * longestSample && flagsAfter(2 * steady) == atFirst;)
    steady *= 2;
  // Halve the count, since inputs with other seeds may drift sooner.
  return std::max<std::uint64_t>(steady / 2, 1);
}

Variation::Alignment CallTimer::weakestAlignment() {
  if (!weakestAlignment_) {
    const auto input = runtime_.makeInput(workload_.recipe(),
                                          {.alignment = Variation::Alignment::Malloc, .ownGlobals = false});
    Trace trace;
    const bool valid = !runtime_.trace(*input, workload_.callLimit(), trace) &&
                       trace.undefined == workload_.trace().undefined;
    weakestAlignment_ = valid ? Variation::Alignment::Malloc : Variation::Alignment::CacheLine;
  }
  return *weakestAlignment_;
}

void CallTimer::addSets(std::size_t count) {
  for (; setsTried_ < count; ++setsTried_) {
    Variation variation{.seed = 100 + setsTried_,
                        .placement = static_cast<unsigned>(setsTried_ % dataPlacements),
                        .ownGlobals = false};
    if (variation.placement == dataPlacements - 1)
      variation.alignment = weakestAlignment();
    std::unique_ptr<Input> input = runtime_.makeInput(workload_.recipe(), variation);
    refresh(sets_[0], false);
    if (runtime_.call(runtime_.baseline(), *input, workload_.callLimit()))
      continue;
    sets_.push_back(setOf(*input, false));
    input->addMargins();
    input->addPassed(workload_.first(), workload_.trace().passed);
    owned_.push_back(std::move(input));
  }
}

unsigned CallTimer::getReady(bool rotating) {
  constexpr std::int64_t mostBytes = std::int64_t{16} << 20;
  constexpr double mostSeconds = 0.02;
  const std::uint64_t iterations = iterationsOf(workload_.trace());
  const bool branches = runtime_.program().branchesOnData;
  const std::uint64_t wanted =
      std::clamp<std::uint64_t>(branches ? (unlearnable / iterations) + 1 : 0, fewestRotating_, 64);
  const auto affordable = std::max<std::uint64_t>(
      std::min<std::uint64_t>(mostBytes / workload_.first().bytes(),
                              static_cast<std::uint64_t>(mostSeconds / secondsPerCall_)),
      1);
  workload_.first().restore();
  addSets(std::min<std::uint64_t>(rotating ? wanted : dataPlacements, affordable));
  useLimits(*workload_.recipe());

  ring_.clear();
  for (const Set &set : sets_) {
    set.input->restore();
    ring_.push_back(set.input->frame());
  }
  for (const Set &set : sets_)
    ring_.push_back(set.input->frame());
  reseeds_ = branches && iterations * (readsSharedData_ ? 1 : sets_.size()) < unlearnable;
  return std::min<unsigned>(dataPlacements, sets_.size());
}

void CallTimer::refresh(const Set &set, bool reseed) {
  for (const Set *part : {&set, &std::as_const(shared_)}) {
    for (const Patch &patch : part->patches)
      std::memcpy(patch.address, patch.before->data(), patch.before->size());
    if (reseed && (part == &set || readsSharedData_))
      for (const auto &[buffer, extent] : part->data)
        Input::refill(*buffer, extent, ++seed_);
  }
}

double CallTimer::timed(void *code, char *const *frames, std::uint64_t count, std::uint64_t passes) const {
  char *result = workload_.first().result();
  heap::reset(false);
  const Stopwatch watch;
  runtime_.caller()(code, frames, count, passes, result);
  return watch.seconds();
}

double CallTimer::repeated(void *code, std::uint64_t calls, unsigned placement) {
  const Set &set = sets_[placement];
  char *frame = set.input->frame();
  double seconds = 0;
  for (std::uint64_t burst = 0; calls > 0; calls -= burst) {
    burst = std::min(calls, steadyCalls_);
    refresh(set, false);
    seconds += timed(code, &frame, 1, burst);
  }
  return seconds;
}

double CallTimer::cold(void *code, unsigned placement) {
  const Set &set = sets_[placement];
  char *frame = set.input->frame();
  refresh(set, false);
  // The first input has the globals.
  for (Input *input : {set.input, &workload_.first()})
    for (const Buffer &buffer : input->buffers())
      for (const auto &[offset, page] : buffer.pages)
        if (buffer.underGlobal() || (input == set.input && buffer.role == Buffer::Role::Target))
          flushFromCaches({buffer.base + offset, page.size()});
  host::awaitFlushes();
  return timed(code, &frame, 1, 1);
}

double CallTimer::rotating(void *code, std::uint64_t calls) {
  const std::uint64_t size = sets_.size();
  const std::uint64_t sharedLimit = shared_.patches.empty() ? unlimited : steadyCalls_;
  const std::uint64_t longest = (reseeds_ && readsSharedData_) || heap::isActive() ? 1 : sharedLimit;
  double seconds = 0;
  while (calls > 0) {
    const std::uint64_t count = std::min({calls, size, longest});
    const std::uint64_t passes = reseeds_ ? 1 : std::min({calls / count, steadyCalls_, longest / count});
    for (std::uint64_t index = 0; index < count; ++index)
      refresh(sets_[(turn_ + index) % size], reseeds_);
    seconds += timed(code, &ring_[turn_ % size], count, passes);
    turn_ += count;
    calls -= count * passes;
  }
  return seconds;
}

} // namespace looptune
