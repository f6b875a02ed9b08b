// The one way in which variants are raced, whatever takes the samples.
//
// Screening thins the field: after a sixth of its rounds, and again after half, it drops the entrants that
// are clearly behind. Its figures only choose finalists, which look better than they are for being chosen.
//
// Confirming counts none of those samples:
//
//  1. Plan. The number of rounds is fixed from the time left, before any sample is seen.
//  2. Race. One heat repeats an input, and another rotates through many.
//  3. Judge. Each entrant's ratios to the default go to the policy in acceptance.h.
//  4. Retry, once, if the control strayed or a likely gain had too wide an interval. In the second case,
//     the rounds of a program's two attempts are judged together.
//  5. Check for SMT contention. Small winners are raced again with a probe, and judged again.
//
// Example, with a least gain of 3%. Two entrants and two attempts make four comparisons, so of 64 sorted
// ratios the 22nd and the 43rd bound the median:
//
//     arm       median  interval       outcome
//     control   1.004                  within 3% of the default, so the samples are believed
//     width 16  1.21    1.17 to 1.24   wins, since 1.17 is above 1.03; under 1.5, so step 5 follows
//     width 32  1.05    1.01 to 1.09   does not win, since its gain may be only 1%
//
// If step 5 finds width 16 at 0.92 on a core of its own, its win is taken back.
#pragma once

#include "support/deadline.h"
#include "support/race/acceptance.h"
#include "support/race/sampler.h"

#include <functional>

namespace looptune {

struct Entrant {
  std::string name;
  /// Entrants with one contest are rivals for one place.
  std::size_t contest = 0;
  /// False for one that is timed only to give advice.
  bool competes = true;
  /// As in Evidence.
  bool branchesOnData = false;
  bool wonBefore = false;
};

class Racer {
public:
  struct Standing {
    /// Empty for an entrant that failed or could not be timed.
    std::vector<double> byWorkload;
    double mean = 1;
    /// Below the mean if the entrant slows some workload.
    double score = 1;
  };
  struct Screening {
    /// By entrant.
    std::vector<Standing> standings;
    bool cutShort = false;
  };
  struct Result {
    Evidence evidence;
    Judgement judgement;
  };
  struct Confirmation {
    /// By entrant. There is none for one that failed or could not be timed.
    std::vector<std::optional<Result>> results;
    /// False if the time did not suffice for an interval.
    bool ran = false;
    /// For want of time, it had fewer rounds or no second attempt.
    bool shortened = false;
    /// For want of time, a small win could not be checked for contention, and is not claimed.
    bool contentionUnchecked = false;
  };

  /// The longest that step 5 takes.
  static constexpr double contentionSeconds = 0.8;

  /// `tell` gets the lines of a trace.
  Racer(Sampler &sampler, std::vector<Entrant> entrants, double minGain,
        std::function<void(const std::string &)> tell = nullptr)
      : sampler_(sampler), entrants_(std::move(entrants)), minGain_(minGain), tell_(std::move(tell)) {}

  /// `toBeat` is the best score from before. The first rounds are run whatever the time.
  Screening screen(const Deadline &deadline, double toBeat = 1);
  Confirmation confirm(const Deadline &deadline);
  /// Gives each entrant a figure, with no control and no second attempt.
  std::vector<Result> measure(const Deadline &deadline);

  /// About how long a first attempt to confirm takes: with all its rounds, or the fewest for an interval.
  [[nodiscard]] double secondsToConfirm(bool hurried = false) const;

private:
  using Field = std::vector<std::size_t>;

  [[nodiscard]] Field everyone() const;
  [[nodiscard]] unsigned leastRounds() const;
  [[nodiscard]] unsigned fullRounds() const;
  [[nodiscard]] double secondsPerDecidingRound(const Field &field) const;
  void decide(const Field &field, unsigned rounds, Confirmation &confirmation);
  [[nodiscard]] Field toRetry(const Confirmation &confirmation) const;
  void checkContention(const Deadline &deadline, Confirmation &confirmation);
  void judgeAgain(const Field &field, Confirmation &confirmation) const;

  Sampler &sampler_;
  std::vector<Entrant> entrants_;
  double minGain_;
  std::function<void(const std::string &)> tell_;
};

} // namespace looptune
