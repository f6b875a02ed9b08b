#include "daemon/worker/timing/machine_limits.h"

#include "support/deadline.h"
#include "support/target/target.h"

#include <benchmark/benchmark.h>

#include <cstring>

namespace looptune {
namespace {

/// Enough independent values to keep every unit busy, and few enough to stay in registers.
constexpr std::size_t chains = 12;

/// The most that `run` does in a nanosecond. It returns how much it did.
double bestRateOf(const std::function<double()> &run) {
  // Wide units take a while to wake, and a short sample has a good chance of a quiet core.
  constexpr double seconds = 0.004;
  constexpr int leastSamples = 3;
  double best = 0;
  const Stopwatch all;
  for (int sample = 0; sample < leastSamples || all.seconds() < seconds; ++sample) {
    const Stopwatch one;
    const double amount = run();
    best = std::max(best, amount / (1e9 * one.seconds()));
  }
  return best;
}

template <typename Real, bool divides>
double compute() {
  constexpr int steps = divides ? 1000 : 10000;
  double operations = 0;
  host::withWidestVectors([&]<int width>() {
    using Vector [[gnu::vector_size(width)]] = Real;
    Real nearOne = 1.00001;
    benchmark::DoNotOptimize(nearOne);
    const Vector factor = Vector{} + nearOne;
    Vector values[chains]; // NOLINT(modernize-avoid-c-arrays): a template argument would lose the width.
    for (std::size_t chain = 0; chain < chains; ++chain)
      values[chain] = factor * static_cast<Real>(chain + 1);
    for (int step = 0; step < steps; ++step)
      for (Vector &value : values)
        value = divides ? value / factor : (value * factor) + factor;
    benchmark::DoNotOptimize(values);
    operations = (divides ? 1.0 : 2.0) * steps * chains * width / sizeof(Real);
  });
  return operations;
}

/// One core draws more from memory with several streams than with one, and some draw more still if they
/// store.
template <bool stores>
double passThrough(char *data, std::size_t bytes) {
  constexpr std::size_t streams = 4;
  constexpr std::size_t leastBytes = 4 << 20;
  const std::size_t passes = std::max<std::size_t>(leastBytes / bytes, 1);
  const std::size_t part = bytes / streams;
  host::withWidestVectors([=]<int width>() {
    using Vector [[gnu::vector_size(width), gnu::may_alias]] = long;
    const auto at = [=](std::size_t stream, std::size_t offset) {
      return reinterpret_cast<Vector *>(data + (stream * part) + offset);
    };
    Vector sum{};
    for (std::size_t pass = 0; pass < passes; ++pass) {
      for (std::size_t offset = 0; offset < part; offset += width)
        if (const Vector read = *at(0, offset) ^ *at(1, offset) ^ *at(2, offset); stores)
          *at(3, offset) = read;
        else
          sum ^= read ^ *at(3, offset);
      benchmark::ClobberMemory();
    }
    *at(0, 0) = sum;
  });
  return static_cast<double>(passes * bytes);
}

} // namespace

wire::Limits measureLimits(std::uint64_t bytes) {
  struct alignas(1024) Block {
    std::array<char, 1024> bytes;
  };
  std::vector<Block> blocks(std::max<std::size_t>(bytes / sizeof(Block), 1));
  char *data = reinterpret_cast<char *>(blocks.data());
  const std::size_t size = blocks.size() * sizeof(Block);
  // The kernel may share pages that hold only zeros.
  std::memset(data, 1, size);

  wire::Limits limits;
  wire::Work &work = *limits.mutable_work();
  work.set_float_operations(bestRateOf(compute<float, false>));
  work.set_double_operations(bestRateOf(compute<double, false>));
  work.set_float_divisions(bestRateOf(compute<float, true>));
  work.set_double_divisions(bestRateOf(compute<double, true>));
  work.set_bytes(std::max(bestRateOf([&] { return passThrough<false>(data, size); }),
                          bestRateOf([&] { return passThrough<true>(data, size); })));
  return limits;
}

} // namespace looptune
