#pragma once

#include "daemon/worker/run/runtime.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// A recipe on which the default code is known to run, with its first input and what a trace of that showed.
class Workload {
public:
  /// Tries ever tamer guesses until the function returns. Throws Failure, naming what needs help.
  Workload(const Runtime &runtime, const wire::Prepare &request, const Workload *like);

  [[nodiscard]] const std::shared_ptr<Recipe> &recipe() const { return recipe_; }
  [[nodiscard]] Input &first() const { return *first_; }
  [[nodiscard]] const Trace &trace() const { return trace_; }
  /// A generous limit for one call, traced or not, on an input like the first.
  [[nodiscard]] double callLimit() const;

  /// All but the time of a call.
  [[nodiscard]] wire::Prepared report() const;
  /// The integer input on which a loop's trip count depends most.
  [[nodiscard]] wire::Size findSize(unsigned loop) const;

private:
  struct Attempt;

  [[nodiscard]] Attempt attempt(std::shared_ptr<Recipe> recipe, double seconds) const;
  [[nodiscard]] Attempt guess(const wire::Prepare &request) const;

  const Runtime &runtime_;
  std::vector<unsigned> watched_;
  std::shared_ptr<Recipe> recipe_;
  std::unique_ptr<Input> first_;
  Trace trace_;
  double tracedSeconds_ = 0;
  mutable std::map<unsigned, wire::Size> sizes_;
};

} // namespace looptune
