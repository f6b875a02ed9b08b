#pragma once

#include "daemon/service/queue.h"
#include "daemon/service/quiet.h"
#include "daemon/service/task.h"
#include "daemon/service/worker_runner.h"
#include "db/store.h"

#include <atomic>

namespace looptune {

/// Answers valid requests: from the store where it can, else by a search when the job's turn comes.
/// Thread-safe. Throws Failure or Refusal for a request that cannot be served at all, and Cancelled.
class Answerer {
public:
  Answerer(Store &store, Queue &queue, WorkerProgram worker, v1::Machine machine)
      : store_(store), queue_(queue), worker_(std::move(worker)), machine_(std::move(machine)) {}

  v1::Answer tune(const Task &task);
  v1::Answer explain(const v1::Kernel &kernel, const std::function<bool()> &cancelled);

  [[nodiscard]] std::uint64_t asked() const { return asked_; }
  [[nodiscard]] std::uint64_t hits() const { return hits_; }

private:
  class Tuning;

  wire::Description describe(const v1::Kernel &kernel, WorkerRunner &runner,
                             const std::function<bool()> &cancelled);

  Store &store_;
  Queue &queue_;
  const WorkerProgram worker_;
  const v1::Machine machine_;
  Quiet quiet_;
  std::atomic<std::uint64_t> asked_ = 0;
  std::atomic<std::uint64_t> hits_ = 0;

  std::mutex descriptionsMutex_;
  /// By the digest of their kernel, the latest first.
  std::list<std::pair<std::string, wire::Description>> descriptions_;
};

} // namespace looptune
