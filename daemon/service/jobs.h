#pragma once

#include "db/store.h"
#include "looptune/worker/worker.pb.h"

#include <functional>
#include <list>

namespace looptune {

class WorkerRunner;

/// Answers requests: from the store where it can, else by one job at a time. Thread-safe. Throws Failure for
/// a request that cannot be served at all, and Cancelled.
class Jobs {
public:
  struct Listener {
    std::function<bool()> cancelled;
    std::function<void(const v1::Progress &)> onProgress;
  };

  Jobs(Store &store, std::filesystem::path worker) : store_(store), worker_(std::move(worker)) {}

  v1::Answer tune(const v1::TuneRequest &request, const Listener &listener);
  v1::Answer explain(const v1::Kernel &kernel, const Listener &listener);

private:
  class Tuning;

  wire::Description describe(const v1::Kernel &kernel, WorkerRunner &runner);

  Store &store_;
  std::filesystem::path worker_;
  /// Held by the job that may compile and time.
  std::timed_mutex machine_;

  std::mutex descriptionsMutex_;
  /// By the digest of their kernel, the latest first.
  std::list<std::pair<std::string, wire::Description>> descriptions_;
};

} // namespace looptune
