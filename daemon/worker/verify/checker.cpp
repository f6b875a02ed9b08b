#include "daemon/worker/verify/checker.h"

#include "daemon/worker/execute/outputs.h"
#include "daemon/worker/inputs/input_report.h"
#include "support/deadline.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <span>

namespace looptune {
namespace {

constexpr double costlyTrace = 0.002;

struct Case {
  /// The start of the sentence that reports a failure.
  std::string label;
  std::shared_ptr<Recipe> recipe;
  Variation variation;
};

/// Whether the buffer holds plain numbers, was touched by the call, and is not declared `restrict`.
bool mayBeOverlapped(const Buffer &buffer, const Signature &signature) {
  const bool restricted = std::ranges::any_of(signature.arguments, [&](const Signature::Passing &each) {
    return each.restricted && each.pointer == buffer.name();
  });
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
      : runtime_(runtime), whole_(workload), workload_(workload.smaller()), request_(request), codes_(codes),
        deadline_(request.seconds()),
        tracesLate_(workload_.secondsToTrace() > costlyTrace &&
                    std::ranges::none_of(request.variants(), &wire::Check::Variant::reorders)) {
    for (const wire::Check::Variant &variant : request.variants()) {
      checks_.add_results()->set_outcome(v1::Trial::MEASURED);
      comparators_.emplace_back(variant.reorders());
    }
    checks_.set_complete(true);
  }

  wire::Checks run() {
    // The workload itself is always checked, even after the deadline or if its behaviour is undefined.
    // A slow one has been traced once, and its pages are mapped by a call.
    const Case own{"on the workload", whole_.recipe(), {}};
    if (!compare(own, whole_.isSlow() ? runtime_.makeInput(own.recipe, {}) : traced(own, true)))
      throw Failure(v1::Error::CRASHED, "the function failed on an input on which it ran before");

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
        withRemainder == base_ ? nullptr : traced({"", withRemainder, {}}, false);
    withRemainder = measured ? withRemainder : base_;
    // Where nothing makes a slow call shorter, each kind of case has to do with fewer inputs.
    const bool isSlow = workload_.isSlow();
    const unsigned seeds = isSlow && withRemainder == base_ ? 2 : 4;
    for (unsigned seed = 1; seed < seeds; ++seed)
      tryCase({absl::StrCat("with seed ", seed), isSlow ? withRemainder : base_, {.seed = seed}});
    tryCase(
        {"with misaligned buffers", withRemainder, {.seed = 5, .alignment = Variation::Alignment::Element}});
    for (unsigned seed = 6; seed < 6 + seeds; ++seed)
      tryCase({"with NaN, infinities, signed zeros and extreme integers",
               withRemainder,
               {.seed = seed, .extremes = true}});
    if (measured)
      tryGuardPages(withRemainder, *measured);
    if (!measured || !isSlow)
      tryGuardPagesOnBase();
    tryOverlaps(withRemainder);

    for (int index = 0; index < checks_.results_size(); ++index) {
      wire::Checked &result = *checks_.mutable_results(index);
      result.set_largest_error(comparators_[index].largestError());
      applyTolerance(result, request_.tolerance());
    }
    return checks_;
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
    else if (const std::unique_ptr<Input> measured = traced({"", base_, {}}, false))
      tryGuardPages(base_, *measured);
  }

  void tryOverlaps(const std::shared_ptr<Recipe> &recipe) {
    constexpr int mostPairs = 8;
    constexpr std::array shifts{0, 1, -1, 5, -5};
    const Signature &signature = *runtime_.program().signature;
    const std::deque<Buffer> &buffers = workload_.first().buffers();
    int pairs = 0;
    for (auto alias = buffers.begin(); alias != buffers.end(); ++alias) {
      if (!mayBeOverlapped(*alias, signature))
        continue;
      for (auto target = buffers.begin(); target != alias && pairs < mostPairs; ++target) {
        if (!mayBeOverlapped(*target, signature) || (target->stored.empty() && alias->stored.empty()) ||
            !typesMayAlias(*target->plan->shape, *alias->plan->shape))
          continue;
        ++pairs;
        for (const std::int64_t elements : std::span(shifts).first(workload_.isSlow() ? 3 : shifts.size())) {
          const std::int64_t shift = elements * static_cast<std::int64_t>(alias->plan->shape->size);
          tryCase(
              {absl::StrCat("with `", alias->name(), "` at ", shift, " bytes from `", target->name(), "`"),
               recipe,
               {.overlap = Variation::Overlap{target->identity, alias->identity, shift}}});
        }
      }
    }
  }

  /// Null if the default code faults on the case, or is undefined on it. The trace also maps the pages.
  [[nodiscard]] std::unique_ptr<Input> traced(const Case &each, bool evenIfUndefined) const {
    std::unique_ptr<Input> input = runtime_.makeInput(each.recipe, each.variation);
    Trace trace;
    // Where traces come late, they are of calls that are known to return.
    const double seconds = whole_.callLimit() * (tracesLate_ ? 50 : 1);
    if (runtime_.trace(*input, seconds, trace) || (trace.undefined && !evenIfUndefined))
      return nullptr;
    return input;
  }

  bool tryCase(const Case &each) {
    if (deadline_.passed()) {
      checks_.set_complete(false);
      return false;
    }
    if (tracesLate_) {
      const wire::Checks before = checks_;
      const std::vector<Comparator> compared = comparators_;
      if (!compare(each, runtime_.makeInput(each.recipe, each.variation)))
        return false;
      if (std::ranges::equal(checks_.results(), before.results(), {}, &wire::Checked::outcome,
                             &wire::Checked::outcome))
        return true;
      checks_ = before;
      comparators_ = compared;
    }
    return compare(each, traced(each, false));
  }

  /// Returns false if the case was dropped because the default code fails on it.
  bool compare(const Case &each, const std::unique_ptr<Input> &input) {
    if (!input)
      return false;
    input->restore();
    if (runtime_.call(runtime_.baseline(), *input, whole_.callLimit()))
      return false;
    if (each.variation.pageOffsets.empty())
      input->addMargins();
    input->freeze();
    const Outputs expected(*input);
    const int expectedErrno = runtime_.lastErrno();

    for (int index = 0; index < request_.variants_size(); ++index) {
      const wire::Check::Variant &variant = request_.variants(index);
      wire::Checked &result = *checks_.mutable_results(index);
      // Variants that reorder skip the extremes: with infinities and NaNs, a sum depends on its order.
      if (result.outcome() != v1::Trial::MEASURED || (each.variation.overlap && !variant.may_overlap()) ||
          (each.variation.extremes && variant.reorders()))
        continue;
      input->restore();
      std::string problem;
      if (const auto fault = runtime_.call(codes_[index], *input, whole_.callLimit())) {
        problem = runtime_.explain(*fault).what();
        result.set_outcome(fault->kind == Fault::Kind::Timeout ? v1::Trial::TIMED_OUT : v1::Trial::CRASHED);
      } else if (problem = expected.firstDifference(comparators_[index]); !problem.empty()) {
        result.set_outcome(variant.reorders() ? v1::Trial::OVER_TOLERANCE : v1::Trial::WRONG_RESULT);
      } else if (!variant.reorders() && runtime_.lastErrno() != expectedErrno) {
        problem = absl::StrCat("errno is ", runtime_.lastErrno(), ", not ", expectedErrno);
        result.set_outcome(v1::Trial::WRONG_RESULT);
      }
      if (!problem.empty()) {
        result.set_detail(absl::StrCat(each.label, ", ", problem));
        result.set_input(dumpInput(*input));
      }
    }
    return true;
  }

  const Runtime &runtime_;
  const Workload &whole_;
  /// What the edge cases are derived from.
  const Workload &workload_;
  std::shared_ptr<Recipe> base_;
  const wire::Check &request_;
  const std::vector<void *> &codes_;
  Deadline deadline_;
  /// A trace takes dozens of calls' time, and only says whether a difference counts. So where that is much, a
  /// case is traced only once a variant has differed on it.
  bool tracesLate_;
  std::vector<Comparator> comparators_;
  wire::Checks checks_;
};

} // namespace

wire::Checks checkVariants(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                           const std::vector<void *> &codes) {
  return Checker(runtime, workload, request, codes).run();
}

} // namespace looptune
