#pragma once

#include "daemon/worker/execute/workload.h"

namespace looptune {

/// Times calls on a workload's inputs, and restores the inputs before repeated calls change their behaviour.
class CallTimer {
public:
  CallTimer(const Runtime &runtime, const Workload &workload) : runtime_(runtime), workload_(workload) {}
  /// Must be called first. Measures the default code and finds the memory to restore. Throws Failure.
  /// `like` times the same function at other sizes. It may be null.
  void calibrate(const CallTimer *like = nullptr);

  /// The approximate time of one call of the default code.
  [[nodiscard]] double secondsPerCall() const { return secondsPerCall_; }

  // See PreparedWorkload::getReady and PreparedWorkload::time.
  unsigned getReady(bool rotating);
  double repeated(void *code, std::uint64_t calls, unsigned placement);
  double rotating(void *code, std::uint64_t calls);
  double cold(void *code, unsigned placement);

  /// How many consecutive calls on one input behave like the first.
  [[nodiscard]] std::uint64_t steadyCalls() const { return steadyCalls_; }

private:
  /// A page that a call changes and a later call would read.
  struct Patch {
    char *address;
    const std::string *before;
  };
  /// Some of an input's buffers: the globals and what they lead to, or all the others.
  struct Set {
    Input *input = nullptr;
    std::vector<Patch> patches;
    /// The made-up data that a call reads.
    std::vector<std::pair<Buffer *, Extent>> data;
  };

  void noteFeedback();
  [[nodiscard]] Set setOf(Input &input, bool underGlobals) const;
  [[nodiscard]] std::uint64_t countSteadyCalls() const;
  /// Returns malloc's alignment, unless the code relies on more.
  Variation::Alignment weakestAlignment();
  void addSets(std::size_t count);
  void refresh(const Set &set, bool reseed);
  double timed(void *code, char *const *frames, std::uint64_t count, std::uint64_t passes) const;

  const Runtime &runtime_;
  const Workload &workload_;
  /// The ranges that the call on the first input loaded and stored, by buffer identity.
  std::map<std::uint64_t, std::pair<Extent, Extent>> accesses_;
  std::set<std::uint64_t> feedback_;
  double secondsPerCall_ = 0;
  std::uint64_t steadyCalls_ = 1;

  std::vector<std::unique_ptr<Input>> owned_;
  std::vector<Set> sets_;
  /// All sets share the first one's globals.
  Set shared_;
  bool readsSharedData_ = false;
  std::size_t setsTried_ = 1;
  /// So that rotating inputs also leave the first-level cache.
  std::uint64_t fewestRotating_ = 32;
  std::optional<Variation::Alignment> weakestAlignment_;
  /// The sets' frames, listed twice so that a rotation from any starting point is contiguous.
  std::vector<char *> ring_;
  std::size_t turn_ = 0;
  bool reseeds_ = false;
  std::uint64_t seed_ = 1U << 20;
};

} // namespace looptune
