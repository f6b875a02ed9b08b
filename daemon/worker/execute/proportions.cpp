#include "daemon/worker/execute/proportions.h"

#include "daemon/worker/inputs/input_report.h"
#include "support/deadline.h"

#include <absl/strings/ascii.h>

#include <cmath>

namespace looptune {
namespace {

/// The size of most inputs in a trial, and that of a window. Halving either still leaves a valid filter.
constexpr std::int64_t trialSize = 32;
constexpr std::int64_t trialWindow = 6;

/// What one traced call did.
struct Footprint {
  double iterations = 0;
  double storedBytes = 0;
  /// The bytes that it touched, by buffer.
  std::map<std::string, double> bytes;
  /// The inputs that it read and that have the guess's size.
  std::vector<std::string> sizes;
};

bool isNamedLikeWindow(const std::string &path) {
  const std::string name = absl::AsciiStrToLower(path);
  return std::ranges::any_of(std::array{"kernel", "ksize", "filter", "taps", "window", "coef"},
                             [&](const char *word) { return name.find(word) != std::string::npos; }) ||
         name == "kw" || name == "kh";
}

bool shrinks(double after, double before) {
  constexpr double clearly = 0.7;
  return after < clearly * before;
}

class Fitter {
public:
  Fitter(const Runtime &runtime, const v1::Workload &given) : runtime_(runtime), given_(given) {}

  std::optional<Recipe::Guess> run(const Recipe::Guess &first) const {
    constexpr std::size_t mostSizes = 8;
    Recipe::Guess guess = first;
    // The smallest size is safe to trace at any depth.
    const Footprint small = trace(guess, trialWindow, trialWindow);
    if (small.sizes.empty() || small.sizes.size() > mostSizes)
      return std::nullopt;
    std::ranges::copy_if(small.sizes, std::inserter(guess.windows, guess.windows.end()), isNamedLikeWindow);
    if (guess.windows.size() == small.sizes.size())
      guess.windows.clear();
    for (const std::string &path : small.sizes)
      if (guess.windows.empty() && small.sizes.size() > 1 && isWindow(guess, path))
        guess.windows.insert(path);

    const double whole = trace(guess, trialSize, trialWindow).iterations;
    const double half = trace(guess, trialSize / 2, trialWindow).iterations;
    if (half == 0 || !shrinks(half, whole))
      return std::nullopt;
    // Borders make a small grid's iterations grow faster than its size.
    const int growing = static_cast<int>(std::log2(whole / half) + 0.2);
    guess.size = std::max(first.size, sizeAtDepth(growing));
    // These are usual for a filter along one dimension, and for one over several.
    guess.window = growing > 1 ? 5 : 32;
    return guess.size > first.size || !guess.windows.empty() ? std::optional(guess) : std::nullopt;
  }

private:
  /// It is empty if the call faults or takes long.
  [[nodiscard]] Footprint trace(Recipe::Guess guess, std::int64_t size, std::int64_t window) const {
    constexpr double mostSeconds = 0.05;
    guess.size = size;
    guess.window = window;
    const std::unique_ptr<Input> input =
        runtime_.makeInput(Recipe(fitLengths(runtime_, guess, given_, mostSeconds)).with(given_), {});
    Trace trace;
    Footprint footprint;
    if (runtime_.trace(*input, mostSeconds, trace))
      return footprint;
    for (const Trace::Loop &loop : trace.loops)
      footprint.iterations = std::max(footprint.iterations, static_cast<double>(loop.iterations));
    for (const Buffer &buffer : input->buffers()) {
      footprint.storedBytes += static_cast<double>(buffer.stored.size());
      footprint.bytes[buffer.name()] += static_cast<double>(buffer.touched().size());
    }
    for (const Recipe::Plan *scalar : integerScalars(*input))
      if (!scalar->given && scalar->scalar == size)
        footprint.sizes.push_back(scalar->path);
    return footprint;
  }

  /// A window multiplies the work of the other sizes, but not the output. An array is as long as it and
  /// another size together, and none is as large as their product.
  [[nodiscard]] bool isWindow(Recipe::Guess guess, const std::string &path) const {
    guess.windows = {path};
    const Footprint whole = trace(guess, trialSize, trialWindow);
    Footprint narrower = trace(guess, trialSize, trialWindow / 2);
    Footprint smaller = trace(guess, trialSize / 2, trialWindow);
    return narrower.iterations > 0 && shrinks(narrower.iterations, whole.iterations) &&
           shrinks(smaller.iterations, whole.iterations) &&
           !shrinks(narrower.storedBytes, whole.storedBytes) &&
           std::ranges::none_of(whole.bytes,
                                [&](const auto &each) {
                                  return shrinks(narrower.bytes[each.first], each.second) &&
                                         shrinks(smaller.bytes[each.first], each.second);
                                }) &&
           std::ranges::any_of(whole.bytes, [&](const auto &each) {
             return shrinks(smaller.bytes[each.first], each.second) &&
                    narrower.bytes[each.first] != each.second;
           });
  }

  const Runtime &runtime_;
  const v1::Workload &given_;
};

} // namespace

std::int64_t sizeAtDepth(int depth) {
  return std::array{1024, 1024, 128, 32, 12}.at(std::min(depth, 4));
}

Recipe::Guess fitLengths(const Runtime &runtime, Recipe::Guess guess, const v1::Workload &given,
                         double seconds) {
  if (!runtime.program().signature->isRust)
    return guess;
  struct Run {
    bool panics = false;
    std::uint64_t accesses = 0;
    std::map<std::string, std::int64_t> lengths;
  };
  const Deadline deadline(seconds);
  const auto run = [&](const Recipe::Guess &tried) {
    const std::unique_ptr<Input> input = runtime.makeInput(Recipe(tried).with(given), {});
    Trace trace;
    const std::optional<Fault> fault = runtime.trace(*input, seconds / 2, trace);
    Run result{fault && runtime.isPanic(*fault), trace.accesses};
    for (const Recipe::Plan *scalar : integerScalars(*input))
      if (scalar->field.isChecked && !scalar->given)
        result.lengths[scalar->path] = static_cast<std::int64_t>(scalar->scalar);
    return result;
  };
  constexpr std::int64_t longest = std::int64_t{1} << 28;
  // A length is raised only if the call then gets further, which it does not by a loop's bound.
  for (Run best = run(guess); best.panics && !deadline.passed();) {
    const auto helps = [&](const std::string &path, std::int64_t length) {
      Recipe::Guess longer = guess;
      longer.lengths[path] = length;
      Run next = run(longer);
      if (length > longest || (next.panics && next.accesses <= best.accesses))
        return false;
      guess = std::move(longer);
      best = std::move(next);
      return true;
    };
    const auto lengths = best.lengths;
    if (std::ranges::none_of(std::array{4, 256}, [&](int factor) {
          return std::ranges::any_of(
              lengths, [&](const auto &each) { return helps(each.first, factor * each.second); });
        }))
      break;
  }
  return guess;
}

std::optional<Recipe::Guess> fitProportions(const Runtime &runtime, const Recipe::Guess &guess,
                                            const v1::Workload &given) {
  return runtime.program().depth > 1 ? Fitter(runtime, given).run(guess) : std::nullopt;
}

} // namespace looptune
