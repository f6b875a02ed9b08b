#pragma once

#include "daemon/worker/execute/outputs.h"
#include "daemon/worker/execute/workload.h"

namespace looptune {

/// One input for the checks.
struct Case {
  /// The start of the sentence that reports a failure.
  std::string label;
  std::shared_ptr<Recipe> recipe;
  Variation variation;
};

/// Runs the default and the variants on cases, and keeps each variant's outcome and the branches that it was
/// compared on. A difference counts only once a close look has shown that the source defines the result.
class Comparisons {
public:
  /// What a case's trace showed.
  struct Traced {
    std::unique_ptr<Input> input;
    Trace trace;
    std::optional<Fault> fault;
    bool strayed = false;
  };

  /// `codes` holds the entry points of the request's variants.
  Comparisons(const Runtime &runtime, const Workload &workload, const wire::Check &request,
              const std::vector<void *> &codes);

  /// Compares on the workload itself, even if its behaviour is undefined. Throws Failure.
  void compareOnWorkload();
  /// For a case that is as safe to run as the workload. Returns false if the default fails on it.
  bool compare(const Case &each);
  /// Null if the default faults on the case, or is undefined on it.
  [[nodiscard]] std::unique_ptr<Input> traceIfDefined(const Case &each) const;

  /// For a case that may break the function's preconditions. The call ends after `mostAccesses`.
  [[nodiscard]] Traced traceWarily(const Case &each, std::uint64_t mostAccesses) const;
  /// Compares on such a case, also where the source ends the program on it. `mayStray` is for a function that
  /// reads a library's memory on any input.
  void compareExplored(const Case &each, const Traced &traced, bool mayStray);

  /// Whether some variant is yet to be compared on an input that takes the branch.
  [[nodiscard]] bool lacks(std::size_t branch) const;
  [[nodiscard]] bool anyPasses() const;
  [[nodiscard]] wire::Checks results() const;

private:
  struct Standing {
    wire::Checked checked;
    Comparator comparator;
  };
  /// What a call did, apart from its memory.
  struct Ending {
    std::optional<Fault> fault;
    int error = 0;
    int exceptions = 0;
  };
  /// The variants to compare, by their index.
  using Selection = std::vector<int>;

  [[nodiscard]] Selection selectFor(const Case &each) const;
  [[nodiscard]] double traceLimit() const;
  [[nodiscard]] Ending call(void *code, const Input &input) const;
  bool compareAndConfirm(const Case &each, Input &input, Selection selection, const Trace *trace,
                         bool explored);
  bool compareOn(const Case &each, Input &input, Selection &selection, bool explored);
  void judge(int index, const Ending &expected, const Outputs &outputs, const Ending &actual);
  [[nodiscard]] Traced scrutinise(const Case &each) const;
  void noteTaken(const Trace &trace, const Selection &selection);

  const Runtime &runtime_;
  const Workload &workload_;
  const wire::Check &request_;
  const std::vector<void *> &codes_;
  /// A trace takes dozens of calls' time, and only says whether a difference counts. So where that is much, a
  /// case is traced only once a variant has differed on it.
  bool tracesLate_;
  std::vector<Standing> standings_;
  /// By variant, as Trace::taken.
  std::vector<std::vector<std::uint8_t>> taken_;
};

} // namespace looptune
