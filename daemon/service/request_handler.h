#pragma once

#include "daemon/service/queue.h"
#include "daemon/service/task.h"
#include "daemon/service/workers.h"
#include "db/store.h"
#include "support/timing_gate.h"

#include <atomic>

namespace looptune {

/// Answers valid requests: from the store where it can, else by a search when the job's turn comes.
/// Thread-safe. Throws Failure or Rejection for a request that cannot be served at all, and Cancelled.
class RequestHandler {
public:
  RequestHandler(Store &store, Queue &queue, Workers &workers)
      : store_(store), queue_(queue), workers_(workers) {}

  v1::Answer tune(const Task &task);
  v1::Answer explain(const v1::ExplainRequest &request, const std::function<bool()> &cancelled);

  [[nodiscard]] std::uint64_t asked() const { return asked_; }
  [[nodiscard]] std::uint64_t hits() const { return hits_; }

private:
  class Tuning;

  wire::Description describe(const v1::Kernel &kernel, const v1::Machine &machine, WorkerRunner &runner,
                             const std::function<bool()> &cancelled);

  Store &store_;
  Queue &queue_;
  Workers &workers_;
  TimingGate gate_;
  std::atomic<std::uint64_t> asked_ = 0;
  std::atomic<std::uint64_t> hits_ = 0;

  std::mutex descriptionsMutex_;
  /// Recent descriptions, keyed by the digest of their kernel and the LLVM version, the latest first.
  std::list<std::pair<std::string, wire::Description>> descriptions_;
};

} // namespace looptune
