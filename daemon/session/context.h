#pragma once

#include "daemon/session/parameters.h"
#include "daemon/session/runner.h"
#include "passes/hint/space.h"
#include "proto/verdicts.h"
#include "support/deadline.h"
#include "support/decision_log.h"
#include "support/race/acceptance.h"
#include "support/race/sampler.h"

namespace looptune {

/// A request's options, with the defaults filled in.
struct Goals {
  explicit Goals(const v1::TuneRequest &request);

  std::vector<v1::Workload> workloads;
  v1::Classes allow;
  double tolerance;
  double minGain;
  bool exhaustive;
  bool guards;
  std::optional<std::uint64_t> mostGrowth;
  Dialect dialect;
  std::vector<Hint> tries;
  /// Stored winners that cannot be served as they are, by loop. The search tries them first.
  std::multimap<unsigned, Settings> earlierWinners;
  /// What the loops had before an edit.
  std::map<unsigned, Settings> staleHints;
  /// Finds stored reports that have a winner on a loop with this LoopModel.nest_place. May be unset.
  std::function<std::vector<v1::FunctionReport>(const std::string &place)> similarNests;
  /// What one core can do in a nanosecond, on data of this size. May be unset.
  std::function<std::optional<wire::Work>(std::uint64_t bytes)> limits;
  DecisionLog log;
  SearchParameters policy;
  /// The request has no budget, so long calls and long checks may take more than the usual time.
  bool mayTakeLonger = false;
};

/// A variant's race at other sizes than the workload's.
struct SweptPoint {
  v1::WorkloadReport workload;
  Speedup speedup;
};

/// The function that is open in a runner, and what is known of it. Workload i has the number i.
struct TuningContext {
  using CountsByLoop = std::map<unsigned, std::uint64_t>;

  /// Has the runner model the loops and compile the default. Only the loops' written hints and the selection
  /// are taken from `function`. Throws Failure.
  static TuningContext open(Runner &runner, const wire::Function &function, const Goals &goals,
                            const Deadline &deadline, bool toRun = true);

  /// Opens the function again, shortened by these limits and skips, and forgets its workloads. Throws
  /// Failure.
  void reopen(const CountsByLoop &newLimits, const CountsByLoop &newSkips = {});
  /// Makes the workloads. Throws Failure if the function does not run. `mostAccesses` is as in wire::Prepare.
  void prepare(double secondsPerCall, std::uint64_t mostAccesses = 0, bool dependencesInEveryLoop = false);
  /// Fills in `seenValues`. The workloads must be prepared.
  void survey();

  Runner &runner;
  const wire::Function &function;
  const Goals &goals;
  const Deadline &deadline;
  wire::Study study;
  /// How long opening took, as a measure of what a compile costs.
  double openSeconds = 0;
  std::vector<wire::Prepared> workloads;
  /// Empty unless the function is shortened.
  CountsByLoop limits;
  CountsByLoop skips;
  /// By loop, as in LoopFacts.
  std::map<unsigned, decltype(LoopFacts::seenValues)> seenValues;

  [[nodiscard]] const v1::LoopModel &model(unsigned loop) const {
    return study.loops(static_cast<int>(loop)).model();
  }
  /// Whether the request means the loop.
  [[nodiscard]] bool isSelected(unsigned loop) const {
    return std::ranges::count(function.selected(), loop) > 0;
  }
  [[nodiscard]] const v1::Effect &byDefault(unsigned loop) const;
  [[nodiscard]] Settings written(unsigned loop) const;
  /// The loop's search space under the request's permissions, or under others. With `guarded`, which was
  /// built with its copies, it is that of the loop's copy there.
  [[nodiscard]] Space spaceOf(unsigned loop, std::optional<Permissions> permissions = {},
                              const wire::Built *guarded = nullptr) const;
  [[nodiscard]] bool ivdepCanHelp(unsigned loop) const;
  /// The largest trip count over the workloads. With no workload, it is the constant count or a long one.
  [[nodiscard]] double tripCount(unsigned loop) const;
  /// Why the model or a run rules out ivdep for the loop; empty if ivdep may be allowed.
  [[nodiscard]] std::string ivdepRefusal(unsigned loop) const;
  [[nodiscard]] bool mayReorder(unsigned loop) const;
  /// Whether some call runs only the first of the loop's iterations.
  [[nodiscard]] bool isShortened(unsigned loop) const;

  /// Whether the hint asserts more of the loop's iterations than its source does.
  [[nodiscard]] bool assertsIvdep(const v1::LoopHint &hint) const;
  /// Whether a branch predictor could favour the default or the variant.
  [[nodiscard]] bool branchesOnData(const wire::Built &variant) const;

  [[nodiscard]] std::int64_t growthOf(const v1::Trial &trial) const {
    return static_cast<std::int64_t>(trial.code_bytes() - study.baseline().trial().code_bytes());
  }
  /// What a built variant assumes, and the part of that which nobody has allowed.
  [[nodiscard]] v1::Classes classesOf(const v1::Variant &variant, const wire::Built &built) const;
  [[nodiscard]] v1::Classes missingFor(const v1::Variant &variant, const wire::Built &built) const;
  /// Why a variant is unsafe whatever is allowed; empty if it is not.
  [[nodiscard]] std::string refusalOf(const v1::Variant &variant) const;
  [[nodiscard]] wire::Check::Variant toCheck(const v1::Variant &variant, const wire::Built &built) const;

  /// Compares a built variant's results with the default's on each workload that repeats. Returns the first
  /// fault, an empty string if there is none, or nothing if the time ran out.
  [[nodiscard]] std::optional<std::string> faultOf(const v1::Variant &variant, const wire::Built &built,
                                                   double tolerance) const;

  std::vector<wire::Built> build(const std::vector<wire::Job> &jobs, double seconds) const;
  /// Runs a build that observes guards on each workload. Empty if it did not build or run.
  [[nodiscard]] std::vector<wire::Observations> observe(const wire::Built &built) const;
  [[nodiscard]] wire::Times race(unsigned workload, const std::vector<unsigned> &numbers, unsigned rounds,
                                 bool rotating, Heat::Purpose purpose = Heat::Purpose::Screening) const;
  /// The seconds that the default takes on the slowest workload.
  [[nodiscard]] double longestCall() const;
  /// The seconds that the default takes on all the workloads together.
  [[nodiscard]] double allCalls() const;
  /// False if every call is so long that a predictor cannot learn it, and only one input is made for it.
  [[nodiscard]] bool inputsRotate() const;
  /// About how long one round takes for one variant with this speed-up, on all the workloads.
  [[nodiscard]] double secondsPerRound(bool deciding, double speedup = 1) const;

  /// The seconds that a screening round took, by workload and by whether the inputs rotated.
  mutable std::map<std::pair<unsigned, bool>, double> observedRound;
  /// What the races at other sizes showed, by the sizes and the hash of a variant's code.
  mutable std::map<std::pair<std::string, std::string>, SweptPoint> sweptPoints;
};

/// How many source iterations one iteration of the compiled loop covers.
unsigned stepOf(const v1::Effect &effect);

wire::Job jobOf(const v1::Variant &variant, wire::Job::Product product);

/// One line for a report: each hint, and what else the variant assumes.
std::string nameOf(const v1::Variant &variant);

/// An arm's times against those of the race's first.
LogRatios ratiosOf(const wire::Times &times, int arm);

} // namespace looptune
