#pragma once

#include "daemon/worker/execute/runtime.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// A workload, made up or recorded, on which the default code is known to run.
class PreparedWorkload {
public:
  PreparedWorkload() = default;
  PreparedWorkload(const PreparedWorkload &) = delete;
  PreparedWorkload &operator=(const PreparedWorkload &) = delete;
  virtual ~PreparedWorkload() = default;

  /// Must be called first. `like`, if not null, supplies the inputs that are not set. Throws Failure.
  virtual void prepare(const wire::Prepare &request, const PreparedWorkload *like) = 0;
  /// Reports everything except the time of a call.
  [[nodiscard]] virtual wire::Prepared report() = 0;
  [[nodiscard]] virtual wire::Size findSize(unsigned loop) = 0;
  [[nodiscard]] virtual wire::Checks check(const wire::Check &request, const std::vector<void *> &codes) = 0;
  /// Makes one call, or one pass through a recording, from the inputs' first state. Throws Failure.
  virtual void runOnce(void *code) = 0;

  /// The approximate time of one call of the default code.
  [[nodiscard]] virtual double secondsPerCall() const = 0;
  /// A generous limit for one call, traced or not.
  [[nodiscard]] virtual double callLimit() const = 0;
  /// Makes the inputs that a race needs, puts them in their first state, and returns how many data placements
  /// there are.
  virtual unsigned getReady(bool rotating) = 0;
  /// Returns the seconds that `calls` calls take, on the input at `placement` or else on all inputs in turn.
  /// Must run inside runCatchingFaults.
  virtual double time(void *code, std::uint64_t calls, std::optional<unsigned> placement) = 0;
  /// The same for one call that finds none of its data in the caches.
  virtual double timeCold(void *code, unsigned placement) = 0;
};

/// One variant, linked at several addresses. Each group of Jit::codeOffsets copies covers every offset.
using Copies = std::vector<void *>;

/// Times the variants in paired rounds, each in a new order, under Google Benchmark.
wire::Times runRace(const Runtime &runtime, PreparedWorkload &workload, const wire::Race &request,
                    const std::vector<Copies> &variants);

/// Lets Google Benchmark read the files that it wants, before the sandbox closes.
void prepareRaces();

} // namespace looptune
