#pragma once

#include "daemon/worker/inputs/recorded_memory.h"
#include "daemon/worker/timing/race.h"

namespace looptune {

class Comparator;

/// A recording as a workload. One call of the kernel is one pass through the recorded calls, each timed by
/// itself and weighted. It has one data placement, the program's own, and its inputs always rotate.
class Replay final : public PreparedWorkload {
public:
  explicit Replay(const Runtime &runtime) : runtime_(runtime) {}

  void prepare(const wire::Prepare &request, const PreparedWorkload *like) override;
  wire::Prepared report() override;
  wire::Size findSize(unsigned /*loop*/) override { return {}; }
  wire::Checks check(const wire::Check &request, const std::vector<void *> &codes) override;
  void runOnce(void *code) override;

  [[nodiscard]] double secondsPerCall() const override { return secondsPerPass_; }
  [[nodiscard]] double callLimit() const override { return callLimit_; }
  unsigned getReady(bool rotating) override;
  double time(void *code, std::uint64_t calls, std::optional<unsigned> /*placement*/) override {
    return timePasses(code, calls, report_.report().cold());
  }
  double timeCold(void *code, unsigned /*placement*/) override { return timePasses(code, 1, true); }

private:
  /// Returns the floating-point exceptions that the call raised.
  int run(void *code, const RecordedCall &call);
  /// Like run(), but does not set the call's floating-point modes.
  void enter(void *code, const RecordedCall &call);
  /// Throws Failure on a fault.
  void orThrow(const std::function<void()> &body) const;
  void trace(const wire::Prepare &request);
  void calibrate();
  [[nodiscard]] double medianPass();
  double timePasses(void *code, std::uint64_t passes, bool cold);

  /// The call's results, then each of its spans.
  [[nodiscard]] std::vector<std::span<char>> outputsOf(const RecordedCall &call);
  [[nodiscard]] wire::Checked compare(void *code, const wire::Check::Variant &variant);
  [[nodiscard]] std::string difference(const RecordedCall &call, const std::string &expected,
                                       const std::string &actual, Comparator &comparator);

  const Runtime &runtime_;
  v1::Recording recording_;
  std::vector<std::span<char>> regions_;
  std::vector<char> results_;
  /// For each call, the memory that the program changed since the previous call.
  std::vector<std::vector<MemoryPatch>> patches_;
  /// As Trace::taken, for all the calls.
  std::vector<std::uint8_t> taken_;
  double meanWeight_ = 0;
  double clockSeconds_ = 0;
  double secondsPerPass_ = 0;
  double callLimit_ = 0;
  wire::Prepared report_;
  /// The replay whose whole pass was the last to write memory. Its patches start from that state.
  static inline const Replay *lastPass = nullptr;
};

} // namespace looptune
