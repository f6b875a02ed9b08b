#include "daemon/worker/verify/exploration.h"

#include "daemon/worker/verify/coverage.h"
#include "daemon/worker/verify/mutations.h"

#include <deque>

namespace looptune {
namespace {

/// Some ten inputs' worth of mutations.
constexpr int mostCases = 1000;
/// So that a branch which no input can take does not use up the cases.
constexpr int mostAimedFromOneInput = 100;

class Explorer {
public:
  Explorer(Comparisons &comparisons, const wire::Probes &probes, const wire::Check &request,
           const Deadline &deadline)
      : comparisons_(comparisons), probes_(probes), request_(request), deadline_(deadline),
        seen_(probes.branches_size()) {}

  void run(const std::vector<Case> &starts) {
    // A mutation may make a call longer, but one that is much longer is likely to be endless.
    constexpr std::uint64_t growth = 8;
    constexpr std::uint64_t leastAccesses = 100'000;
    for (const Case &start : starts) {
      if (!mayGoOn())
        return;
      const Comparisons::Traced traced =
          comparisons_.traceWarily(start, &start == starts.data() ? 0 : mostAccesses_);
      mostAccesses_ = std::max({mostAccesses_, leastAccesses, growth * traced.trace.accesses});
      // A function that strays on the workload and yet returns reads a library's memory.
      mayStray_ |= &start == starts.data() && traced.strayed && !traced.fault;
      comparisons_.compareExplored(start, traced, mayStray_);
      leadsOn(traced.trace);
      leads_.emplace_back(start, *traced.input);
    }
    for (; !leads_.empty() && mayGoOn(); leads_.pop_front())
      follow(leads_.front());
  }

private:
  [[nodiscard]] bool mayGoOn() const {
    return cases_ < mostCases && !deadline_.passed() && comparisons_.anyPasses();
  }

  void follow(const Mutations &lead) {
    Constants all;
    for (const wire::Branch &branch : probes_.branches())
      if (isInHintedNest(branch, request_))
        addConstants(branch, all);
    std::set<std::string> tried;
    for (const Case &each : lead.general(all))
      if (tried.insert(each.label).second)
        tryCase(each);
    int aimed = 0;
    // A branch before the nest may choose what the nest works on.
    for (const bool inNest : {true, false})
      for (int number = 0; number < probes_.branches_size(); ++number) {
        const wire::Branch &branch = probes_.branches(number);
        if (isInHintedNest(branch, request_) != inNest || !comparisons_.lacks(number) || !mayGoOn() ||
            aimed >= mostAimedFromOneInput)
          continue;
        Constants constants;
        addConstants(branch, constants);
        for (const Case &each : lead.aimedAt(constants))
          if (comparisons_.lacks(number) && tried.insert(each.label).second &&
              aimed++ < mostAimedFromOneInput)
            tryCase(each);
      }
  }

  static void addConstants(const wire::Branch &branch, Constants &constants) {
    constants.insert(branch.integers().begin(), branch.integers().end());
    constants.insert(branch.reals().begin(), branch.reals().end());
  }

  void tryCase(const Case &each) try {
    if (!mayGoOn())
      return;
    ++cases_;
    const Comparisons::Traced traced = comparisons_.traceWarily(each, mostAccesses_);
    comparisons_.compareExplored(each, traced, mayStray_);
    if (leadsOn(traced.trace))
      leads_.emplace_back(each, *traced.input);
  } catch (const Failure &) { // NOLINT(bugprone-empty-catch)
    // A name may stand for several inputs, one of which cannot hold the value.
  }

  /// Notes the trace's branches. Returns whether it took a new one, on a way into a hinted nest.
  bool leadsOn(const Trace &trace) {
    bool isNew = false;
    bool entersNest = false;
    for (int number = 0; number < probes_.branches_size(); ++number)
      if (trace.taken[number] != 0) {
        isNew |= !seen_[number];
        seen_[number] = true;
        entersNest |= isInHintedNest(probes_.branches(number), request_);
      }
    return isNew && (entersNest || trace.gaveUp);
  }

  Comparisons &comparisons_;
  const wire::Probes &probes_;
  const wire::Check &request_;
  const Deadline &deadline_;
  /// The branches that any input took, whether or not it was dropped.
  std::vector<bool> seen_;
  std::deque<Mutations> leads_;
  std::uint64_t mostAccesses_ = 0;
  bool mayStray_ = false;
  int cases_ = 0;
};

} // namespace

void explore(Comparisons &comparisons, const wire::Probes &probes, const wire::Check &request,
             const std::vector<Case> &starts, const Deadline &deadline) {
  Explorer(comparisons, probes, request, deadline).run(starts);
}

} // namespace looptune
