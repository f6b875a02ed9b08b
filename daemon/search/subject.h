#pragma once

#include "daemon/search/runner.h"
#include "passes/hint/settings.h"
#include "proto/deadline.h"
#include "proto/verdicts.h"

namespace looptune {

/// A version that is under this, on any workload, is slower.
constexpr double slowerBelow = 0.95;

/// A request's options, with the defaults filled in.
struct Goals {
  explicit Goals(const v1::TuneRequest &request);

  std::vector<v1::Workload> workloads;
  v1::Classes allow;
  double tolerance;
  double minGain;
  bool exhaustive;
  Dialect dialect;
  std::vector<Hint> tries;
  /// By loop: winners that cannot be served as they are. They are tried first.
  std::multimap<unsigned, Settings> earlierWinners;
};

/// The function that is open in a runner, and what is known of it. Workload i has the number i.
class Subject {
public:
  /// Opens the function. Only the loops' written hints and the selection are taken from `function`.
  Subject(Runner &runner, const wire::Function &function, const Goals &goals, const Deadline &deadline,
          bool toRun = true);
  /// Makes the workloads. Throws Failure if the function does not run. Dependences are looked for where the
  /// search might try ivdep, or in every loop.
  void prepare(double secondsPerCall, bool watchesAll = false);

  Runner &runner;
  const wire::Function &function;
  const Goals &goals;
  const Deadline &deadline;
  wire::Study study;
  /// How long opening took, as a measure of what a compile costs.
  double openSeconds = 0;
  std::vector<wire::Prepared> workloads;

  [[nodiscard]] const v1::LoopModel &model(unsigned loop) const {
    return study.loops(static_cast<int>(loop)).model();
  }
  [[nodiscard]] const v1::Effect &byDefault(unsigned loop) const;
  [[nodiscard]] Settings written(unsigned loop) const;
  /// The largest over the workloads.
  [[nodiscard]] double tripCount(unsigned loop) const;
  /// From the model or from a run; empty if ivdep may be allowed.
  [[nodiscard]] std::string ivdepRefusal(unsigned loop) const;
  [[nodiscard]] bool mayReorder(unsigned loop) const;

  /// Whether the hint asserts more of the loop's iterations than its source does.
  [[nodiscard]] bool assertsIvdep(const v1::LoopHint &hint) const;
  /// Whether a branch predictor could favour the default or the variant.
  [[nodiscard]] bool branchesOnData(const wire::Built &variant) const;

  /// What a built variant assumes, and the part of that which nobody has allowed.
  [[nodiscard]] v1::Classes classesOf(const v1::Variant &variant, const wire::Built &built) const;
  [[nodiscard]] v1::Classes missingFor(const v1::Variant &variant, const wire::Built &built) const;
  /// Why a variant is unsafe whatever is allowed; empty if it is not.
  [[nodiscard]] std::string refusalOf(const v1::Variant &variant) const;
  [[nodiscard]] wire::Check::Subject toCheck(const v1::Variant &variant, const wire::Built &built) const;

  std::vector<wire::Built> build(const std::vector<wire::Job> &jobs, double seconds) const;
  enum class Purpose : std::uint8_t { Screening, Deciding, Watching };
  [[nodiscard]] wire::Times race(unsigned workload, const std::vector<unsigned> &numbers, unsigned rounds,
                                 bool rotating, Purpose purpose = Purpose::Screening) const;
  /// About how long one round takes for one entrant, on all the workloads.
  [[nodiscard]] double secondsPerRound(bool deciding) const;

private:
  /// By workload, and whether the inputs rotated.
  mutable std::map<std::pair<unsigned, bool>, double> observedRound_;
};

wire::Job jobOf(const v1::Variant &variant, wire::Job::Product product);

} // namespace looptune
