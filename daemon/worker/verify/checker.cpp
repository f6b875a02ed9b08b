#include "daemon/worker/verify/checker.h"

#include "daemon/worker/verify/exploration.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <span>

namespace looptune {
namespace {

/// Whether the buffer holds plain numbers, was touched by the call, and is not declared `restrict`.
bool mayBeOverlapped(const Buffer &buffer, const Signature &signature) {
  const auto argument = std::ranges::find(signature.arguments, buffer.name(), &Signature::Passing::pointer);
  const bool restricted = argument == signature.arguments.end() ? signature.isRust : argument->restricted;
  return buffer.role == Buffer::Role::Target && !buffer.repeated && !restricted && buffer.targets.empty() &&
         !buffer.touched().empty();
}

/// The language lets one object be reached as its own type, signed or not, and as bytes.
bool typesMayAlias(const Shape &one, const Shape &other) {
  const auto isInteger = [](const Shape &shape) {
    return shape.kind == Shape::Kind::Signed || shape.kind == Shape::Kind::Unsigned ||
           shape.kind == Shape::Kind::Char;
  };
  if (isInteger(one) && isInteger(other) && (one.size == 1 || other.size == 1))
    return true;
  return &one == &other ||
         (one.isNumber() && one.size == other.size && one.name == other.name && one.kind == other.kind);
}

std::int64_t valueFor(const wire::Size &size, std::int64_t trips) {
  return std::clamp<std::int64_t>(
      size.value() + std::llround((static_cast<double>(trips) - size.trips()) / size.slope()), 0, INT16_MAX);
}

class Checker {
public:
  Checker(const Runtime &runtime, const Workload &workload, const wire::Check &request,
          const std::vector<void *> &codes)
      : runtime_(runtime), whole_(workload), workload_(workload.smaller()), request_(request),
        deadline_(request.seconds()), comparisons_(runtime, workload, request, codes) {}

  wire::Checks run() {
    // The workload itself is always checked, even after the deadline.
    comparisons_.compareOnWorkload();
    base_ = baseRecipe();
    std::shared_ptr<Recipe> withRemainder = base_;
    // The remaining cases go to the loop whose code changes most.
    for (std::int64_t longest = 0; const auto &[loop, steps] : stepsByLoop())
      if (auto recipe = tryTripCounts(loop, steps); recipe && *steps.rbegin() >= longest) {
        withRemainder = std::move(recipe);
        longest = *steps.rbegin();
      }
    // A difference counts only where the default is defined, which untraced cases have not shown.
    const std::unique_ptr<Input> measured =
        withRemainder == base_ ? nullptr : comparisons_.traceIfDefined({"", withRemainder, {}});
    withRemainder = measured ? withRemainder : base_;
    // Where nothing makes a slow call shorter, each kind of case has to do with fewer inputs.
    const bool isSlow = workload_.isSlow();
    const unsigned seeds = isSlow && withRemainder == base_ ? 2 : 4;
    for (unsigned seed = 1; seed < seeds; ++seed)
      tryCase({absl::StrCat("with seed ", seed), isSlow ? withRemainder : base_, {.seed = seed}});
    for (const std::shared_ptr<Recipe> &recipe : sizesToVary(withRemainder)) {
      tryCase({"with misaligned buffers", recipe, {.seed = 5, .alignment = Variation::Alignment::Element}});
      for (unsigned seed = 6; seed < 6 + seeds; ++seed)
        tryCase({"with NaN, infinities, signed zeros and extreme integers",
                 recipe,
                 {.seed = seed, .extremes = true}});
    }
    if (measured)
      tryGuardPages(withRemainder, *measured);
    if (!measured || !isSlow)
      tryGuardPagesOnBase();
    for (const std::shared_ptr<Recipe> &recipe : sizesToVary(withRemainder))
      tryOverlaps(recipe);
    exploreFrom(withRemainder);
    wire::Checks checks = comparisons_.results();
    checks.set_complete(complete_);
    return checks;
  }

private:
  [[nodiscard]] std::map<unsigned, std::set<std::int64_t>> stepsByLoop() const {
    std::map<unsigned, std::set<std::int64_t>> steps;
    for (const wire::Check::Variant &variant : request_.variants())
      for (const auto &[loop, step] : variant.steps())
        steps[loop].insert(std::max(step, 1U));
    return steps;
  }

  /// Sizes that were made smaller must still let every loop pass its guard, and run its new body.
  [[nodiscard]] std::shared_ptr<Recipe> baseRecipe() const {
    std::map<std::string, std::int64_t> raised;
    for (const auto &[loop, steps] : stepsByLoop())
      if (const wire::Size size = workload_.findSize(loop); &workload_ != &whole_ && !size.name().empty())
        raised[size.name()] =
            std::max({raised[size.name()], size.value(), valueFor(size, *steps.rbegin() + 1)});
    std::shared_ptr<Recipe> recipe = workload_.recipe();
    for (const auto &[name, value] : raised)
      recipe = recipe->with(name, value);
    return recipe;
  }

  /// Checks trip counts around each step. Returns a recipe under which the loop runs its new body
  /// and then a remainder, or null if its trip count cannot be set.
  std::shared_ptr<Recipe> tryTripCounts(unsigned loop, const std::set<std::int64_t> &steps) {
    constexpr double longestRepeated = 0.01;
    constexpr double longestCase = 0.03;
    const wire::Size size = workload_.findSize(loop);
    if (size.name().empty())
      return nullptr;
    std::set<std::int64_t> trips{0, 1};
    for (const std::int64_t step : steps)
      trips.insert({step - 1, step, step + 1, (2 * step) - 1, 2 * step});
    trips.insert((2 * *steps.rbegin()) + std::max<std::int64_t>(*steps.rbegin() * 3 / 4, 2) + 1);

    std::shared_ptr<Recipe> last;
    for (const std::int64_t trip : trips) {
      const std::int64_t value = valueFor(size, trip);
      auto recipe = base_->with(size.name(), value);
      const Stopwatch watch;
      const bool ran = tryCase(
          {absl::StrCat("with ", size.name(), "=", value), recipe, {.seed = static_cast<unsigned>(trip)}});
      // Where one size sets all the loops of a nest, a second pass of a wide body takes many times as long.
      const double seconds = trip > *steps.rbegin() + 1 ? watch.seconds() : 0;
      if (ran && seconds < longestRepeated)
        last = std::move(recipe);
      if (seconds > longestCase)
        break;
    }
    return last;
  }

  /// Pages that the default code does not touch stay unmapped, so moving a buffer to a page's edge is enough.
  void tryGuardPages(const std::shared_ptr<Recipe> &recipe, const Input &measured) {
    Case each{"", recipe, {}};
    for (const bool atEnd : {true, false}) {
      each.label =
          atEnd ? "with buffers that end at a guard page" : "with buffers that start at a guard page";
      for (const Buffer &buffer : measured.buffers()) {
        // A struct or a fixed array may be loaded whole.
        const auto size = static_cast<std::int64_t>(buffer.plan->shape->size);
        const Extent touched = buffer.touched().with({0, 0});
        if (buffer.role != Buffer::Role::Target || touched.empty() || size == 0)
          continue;
        const std::int64_t edge =
            atEnd ? (touched.end + size - 1) / size * size : touched.begin / size * size;
        each.variation.pageOffsets[buffer.identity] = (pageBytes - (edge % pageBytes)) % pageBytes;
      }
      tryCase(each);
    }
  }

  void tryGuardPagesOnBase() {
    if (base_ == workload_.recipe())
      tryGuardPages(base_, workload_.first());
    else if (const std::unique_ptr<Input> measured = comparisons_.traceIfDefined({"", base_, {}}))
      tryGuardPages(base_, *measured);
  }

  /// A copy that is tied to the workload's sizes does not run at others.
  [[nodiscard]] std::vector<std::shared_ptr<Recipe>>
  sizesToVary(const std::shared_ptr<Recipe> &withRemainder) const {
    std::vector<std::shared_ptr<Recipe>> recipes;
    if (withRemainder != base_ &&
        std::ranges::any_of(request_.variants(), &wire::Check::Variant::tied_to_sizes))
      recipes.push_back(base_);
    if (recipes.empty() || !std::ranges::all_of(request_.variants(), &wire::Check::Variant::tied_to_sizes))
      recipes.push_back(withRemainder);
    return recipes;
  }

  void tryOverlaps(const std::shared_ptr<Recipe> &recipe) {
    constexpr int mostPairs = 8;
    const Signature &signature = *runtime_.program().signature;
    const std::deque<Buffer> &buffers = workload_.first().buffers();
    for (const bool mixesTypes : {false, true}) {
      int pairs = 0;
      for (auto later = buffers.begin(); later != buffers.end(); ++later)
        for (auto earlier = buffers.begin(); earlier != later && pairs < mostPairs; ++earlier) {
          const Shape &one = *earlier->plan->shape;
          const Shape &other = *later->plan->shape;
          if (!mayBeOverlapped(*earlier, signature) || !mayBeOverlapped(*later, signature) ||
              (earlier->stored.empty() && later->stored.empty()) || typesMayAlias(one, other) == mixesTypes ||
              (mixesTypes && !(one.isNumber() && other.isNumber())))
            continue;
          ++pairs;
          // Memory that is to change its type starts with the one that is read.
          if (mixesTypes && earlier->loaded.size() < later->loaded.size())
            tryOverlap(recipe, *later, *earlier, mixesTypes);
          else
            tryOverlap(recipe, *earlier, *later, mixesTypes);
        }
    }
  }

  void tryOverlap(const std::shared_ptr<Recipe> &recipe, const Buffer &target, const Buffer &alias,
                  bool mixesTypes) {
    constexpr std::array shifts{0, 1, -1, 5, -5};
    for (const std::int64_t elements : std::span(shifts).first(workload_.isSlow() ? 3 : shifts.size())) {
      const std::int64_t shift = elements * static_cast<std::int64_t>(alias.plan->shape->size);
      tryCase(
          {absl::StrCat("with `", alias.name(), "` at ", shift, " bytes from `", target.name(), "`"),
           recipe,
           {.overlap = Variation::Overlap{
                target.identity, alias.identity, shift, {target.name(), target.plan->shape}, mixesTypes}}});
    }
  }

  /// Its time is limited by itself. What it had no time for shows as branches that were not taken.
  void exploreFrom(const std::shared_ptr<Recipe> &withRemainder) {
    constexpr double mostSeconds = 1;
    // The sweep of sizes comes after the checks.
    constexpr double share = 1.0 / 3;
    std::vector<Case> starts;
    for (std::shared_ptr<Recipe> &recipe : sizesToVary(withRemainder))
      starts.push_back({"", std::move(recipe), {}});
    // The far side of a guard on the greatest trip count. The trip counts above had that of the least.
    for (const wire::Check::Variant &variant : request_.variants())
      for (const auto &[loop, most] : variant.most_trips())
        if (const wire::Size size = workload_.findSize(loop); !size.name().empty()) {
          const std::int64_t value = valueFor(size, std::int64_t{most} + 1);
          starts.push_back(
              {absl::StrCat("with ", size.name(), "=", value), base_->with(size.name(), value), {}});
        }
    explore(comparisons_, runtime_.program().probes, request_, starts,
            Deadline(std::min(mostSeconds, share * deadline_.left())));
  }

  bool tryCase(const Case &each) {
    complete_ &= !deadline_.passed();
    return complete_ && comparisons_.compare(each);
  }

  const Runtime &runtime_;
  const Workload &whole_;
  /// What the edge cases are derived from.
  const Workload &workload_;
  std::shared_ptr<Recipe> base_;
  const wire::Check &request_;
  Deadline deadline_;
  Comparisons comparisons_;
  bool complete_ = true;
};

} // namespace

wire::Checks checkVariants(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                           const std::vector<void *> &codes) {
  return Checker(runtime, workload, request, codes).run();
}

} // namespace looptune
