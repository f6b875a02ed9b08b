#pragma once

#include "daemon/worker/execute/runtime.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// A recipe on which the default code is known to run, with its first input and what a trace of that showed.
class Workload {
public:
  explicit Workload(const Runtime &runtime) : runtime_(runtime) {}
  /// Must be called first. Starts from the recipe of `like` if there is one, and otherwise tries ever safer
  /// guesses until the function returns. Throws Failure, naming the inputs that the user should set.
  void prepare(const wire::Prepare &request, const Workload *like);

  [[nodiscard]] const std::shared_ptr<Recipe> &recipe() const { return chosen_.recipe; }
  [[nodiscard]] Input &first() const { return *chosen_.input; }
  [[nodiscard]] const Trace &trace() const { return chosen_.trace; }
  /// A generous limit for one call, traced or not, on an input like the first.
  [[nodiscard]] double callLimit() const;

  /// Reports everything except the time of a call.
  [[nodiscard]] wire::Prepared report() const;
  /// The integer input on which a loop's trip count depends most.
  [[nodiscard]] wire::Size findSize(unsigned loop) const;
  [[nodiscard]] double secondsToTrace() const { return chosen_.seconds; }
  /// Whether tracing it some dozen times would use up a budget.
  [[nodiscard]] bool isSlow() const { return chosen_.seconds > 0.03; }
  /// For a slow or shortened workload, one like it with smaller sizes if there is one; otherwise the workload
  /// itself.
  [[nodiscard]] const Workload &smaller() const;

private:
  struct Attempt {
    std::shared_ptr<Recipe> recipe;
    std::unique_ptr<Input> input;
    Trace trace;
    std::optional<Fault> fault;
    double seconds = 0;
    /// The call kept memory that it allocated.
    bool leaks = false;

    [[nodiscard]] bool iterates() const {
      return std::ranges::any_of(trace.loops, [](const Trace::Loop &loop) { return loop.tripCount() > 1; });
    }
    [[nodiscard]] std::vector<std::uint64_t> iterations() const;
    /// Higher is better: a call should return, run its loops, and do nothing undefined.
    [[nodiscard]] int merit() const {
      return fault ? 0 : 1 + (iterates() ? 2 : 0) + (trace.undefined ? 0 : 1);
    }
  };

  [[nodiscard]] Attempt attempt(std::shared_ptr<Recipe> recipe, double seconds,
                                const wire::Prepare &request = {}) const;
  [[nodiscard]] Attempt guess(const wire::Prepare &request) const;
  [[nodiscard]] std::unique_ptr<Workload> shrink(double wantedSeconds) const;
  [[nodiscard]] std::unique_ptr<Workload> shrinkAndRunWhole() const;
  [[nodiscard]] double wholeTripCount(unsigned loop) const;

  const Runtime &runtime_;
  Attempt chosen_;
  /// Unset until it is asked for, and null if there is none.
  mutable std::optional<std::unique_ptr<Workload>> smaller_;
  /// By input, the trace with another value for it, which has no loops if the call failed.
  mutable std::map<std::string, Trace> resized_;
};

} // namespace looptune
