#include "daemon/worker/run/checker.h"

#include "daemon/worker/run/input_report.h"
#include "daemon/worker/run/outputs.h"
#include "proto/deadline.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <set>

namespace looptune {
namespace {

struct Case {
  /// Leads the sentence that reports a failure.
  std::string label;
  std::shared_ptr<Recipe> recipe;
  Variation variation;
};

/// A buffer of plain numbers that a call touched, and that no `restrict` sets apart.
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

class Checker {
public:
  Checker(const Runtime &runtime, const Workload &workload, const wire::Check &request,
          const std::vector<void *> &codes)
      : runtime_(runtime), workload_(workload), request_(request), codes_(codes),
        deadline_(request.seconds()), deviations_(codes.size()) {
    for (std::size_t index = 0; index < codes.size(); ++index)
      checks_.add_results()->set_outcome(v1::Trial::MEASURED);
    checks_.set_complete(true);
  }

  wire::Checks run() {
    constexpr unsigned seeds = 4;
    // The workload itself is checked whatever the time, and even if it is undefined.
    if (!compare({"on the workload", workload_.recipe(), {}}, true))
      throw Failure(v1::Error::CRASHED, "the function failed on an input on which it ran before");
    for (unsigned seed = 1; seed < seeds; ++seed)
      tryCase({absl::StrCat("with seed ", seed), workload_.recipe(), {.seed = seed}});

    std::shared_ptr<Recipe> ragged = workload_.recipe();
    for (const auto &[loop, steps] : stepsByLoop())
      if (auto recipe = tryTripCounts(loop, steps))
        ragged = std::move(recipe);
    tryCase({"with misaligned buffers", ragged, {.seed = 5, .alignment = Variation::Alignment::Element}});
    for (unsigned seed = 6; seed < 6 + seeds; ++seed)
      tryCase({"with NaN, infinities, signed zeros and extreme integers",
               ragged,
               {.seed = seed, .extremes = true}});
    tryGuardPages({"", ragged, {}});
    if (ragged != workload_.recipe())
      tryGuardPages({"", workload_.recipe(), {}});
    tryOverlaps(ragged);

    for (int index = 0; index < checks_.results_size(); ++index) {
      wire::Checked &result = *checks_.mutable_results(index);
      result.set_largest_error(deviations_[index].largest());
      applyTolerance(result, request_.tolerance());
    }
    return checks_;
  }

private:
  [[nodiscard]] std::map<unsigned, std::set<std::int64_t>> stepsByLoop() const {
    std::map<unsigned, std::set<std::int64_t>> steps;
    for (const wire::Check::Subject &subject : request_.subjects())
      for (const auto &[loop, step] : subject.steps())
        steps[loop].insert(std::max(step, 1U));
    return steps;
  }

  /// Returns a recipe under which the loop runs its new body a few times and then a remainder, if its trip
  /// count can be set.
  std::shared_ptr<Recipe> tryTripCounts(unsigned loop, const std::set<std::int64_t> &steps) {
    const wire::Size size = workload_.findSize(loop);
    if (size.name().empty())
      return nullptr;
    std::set<std::int64_t> trips{0, 1};
    for (const std::int64_t step : steps)
      trips.insert({step - 1, step, step + 1, (2 * step) - 1, 2 * step});
    trips.insert((2 * *steps.rbegin()) + std::max<std::int64_t>(*steps.rbegin() * 3 / 4, 2) + 1);

    std::shared_ptr<Recipe> last;
    for (const std::int64_t trip : trips) {
      const double change =
          (static_cast<double>(trip) - workload_.trace().loops[loop].tripCount()) / size.slope();
      const std::int64_t value = std::clamp<std::int64_t>(size.value() + std::llround(change), 0, INT16_MAX);
      auto recipe = std::make_shared<Recipe>(*workload_.recipe(), size.name(), value);
      if (tryCase({absl::StrCat("with ", size.name(), "=", value),
                   recipe,
                   {.seed = static_cast<unsigned>(trip)}}))
        last = std::move(recipe);
    }
    return last;
  }

  /// Pages that the default code does not touch stay unmapped, so a buffer need only be moved up to one.
  void tryGuardPages(Case guarded) {
    const std::unique_ptr<Input> measured = traced(guarded, false);
    if (!measured)
      return;
    for (const bool atEnd : {true, false}) {
      guarded.label =
          atEnd ? "with buffers that end at a guard page" : "with buffers that start at a guard page";
      for (const Buffer &buffer : measured->buffers()) {
        // A struct or a fixed array may be loaded whole.
        const auto size = static_cast<std::int64_t>(buffer.plan->shape->size);
        const Extent touched = buffer.touched().with({0, 0});
        if (buffer.role != Buffer::Role::Target || touched.empty() || size == 0)
          continue;
        const std::int64_t edge =
            atEnd ? (touched.end + size - 1) / size * size : touched.begin / size * size;
        guarded.variation.pageOffsets[buffer.identity] = (pageBytes - (edge % pageBytes)) % pageBytes;
      }
      tryCase(guarded);
    }
  }

  void tryOverlaps(const std::shared_ptr<Recipe> &recipe) {
    constexpr int mostPairs = 8;
    const Signature &signature = *runtime_.program().signature;
    const std::deque<Buffer> &buffers = workload_.first().buffers();
    int pairs = 0;
    for (auto guest = buffers.begin(); guest != buffers.end(); ++guest) {
      if (!mayBeOverlapped(*guest, signature))
        continue;
      for (auto host = buffers.begin(); host != guest && pairs < mostPairs; ++host) {
        if (!mayBeOverlapped(*host, signature) || (host->stored.empty() && guest->stored.empty()) ||
            !typesMayAlias(*host->plan->shape, *guest->plan->shape))
          continue;
        ++pairs;
        for (const std::int64_t elements : {0, 1, -1, 5, -5}) {
          const std::int64_t shift = elements * static_cast<std::int64_t>(guest->plan->shape->size);
          tryCase({absl::StrCat("with `", guest->name(), "` at ", shift, " bytes from `", host->name(), "`"),
                   recipe,
                   {.overlap = Variation::Overlap{host->identity, guest->identity, shift}}});
        }
      }
    }
  }

  /// Null if the default code faults on the case, or is undefined on it.
  [[nodiscard]] std::unique_ptr<Input> traced(const Case &each, bool evenIfUndefined) const {
    std::unique_ptr<Input> input = runtime_.makeInput(each.recipe, each.variation);
    Trace trace;
    if (runtime_.trace(*input, workload_.callLimit(), trace) || (trace.undefined && !evenIfUndefined))
      return nullptr;
    return input;
  }

  bool tryCase(const Case &each) {
    if (!deadline_.passed())
      return compare(each, false);
    checks_.set_complete(false);
    return false;
  }

  /// False if the case was dropped.
  bool compare(const Case &each, bool evenIfUndefined) {
    const std::unique_ptr<Input> input = traced(each, evenIfUndefined);
    if (!input)
      return false;
    input->restore();
    if (runtime_.call(runtime_.baseline(), *input, workload_.callLimit()))
      return false;
    if (each.variation.pageOffsets.empty())
      input->addMargins();
    input->freeze();
    const Outputs expected(*input);

    for (int index = 0; index < request_.subjects_size(); ++index) {
      const wire::Check::Subject &subject = request_.subjects(index);
      wire::Checked &result = *checks_.mutable_results(index);
      // Whether a sum meets an infinity or a NaN first is part of its order.
      if (result.outcome() != v1::Trial::MEASURED || (each.variation.overlap && !subject.may_overlap()) ||
          (each.variation.extremes && subject.reorders()))
        continue;
      input->restore();
      std::string problem;
      if (const auto fault = runtime_.call(codes_[index], *input, workload_.callLimit())) {
        problem = runtime_.explain(*fault).what();
        result.set_outcome(fault->kind == Fault::Kind::Timeout ? v1::Trial::TIMED_OUT : v1::Trial::CRASHED);
      } else if (problem = expected.firstDifference(subject.reorders() ? &deviations_[index] : nullptr);
                 !problem.empty()) {
        result.set_outcome(subject.reorders() ? v1::Trial::OVER_TOLERANCE : v1::Trial::WRONG_RESULT);
      }
      if (!problem.empty()) {
        result.set_detail(absl::StrCat(each.label, ", ", problem));
        result.set_input(dumpInput(*input));
      }
    }
    return true;
  }

  const Runtime &runtime_;
  const Workload &workload_;
  const wire::Check &request_;
  const std::vector<void *> &codes_;
  Deadline deadline_;
  std::vector<Deviation> deviations_;
  wire::Checks checks_;
};

} // namespace

wire::Checks checkVariants(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                           const std::vector<void *> &codes) {
  return Checker(runtime, workload, request, codes).run();
}

} // namespace looptune
