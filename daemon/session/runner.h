#pragma once

#include "looptune/worker/worker.pb.h"

namespace looptune {

/// Compiles, checks and times. A fault of a variant is in the reply; any other throws Failure.
class Runner {
public:
  Runner() = default;
  Runner(const Runner &) = delete;
  Runner &operator=(const Runner &) = delete;
  virtual ~Runner() = default;

  /// Opens a function, and forgets the builds and workloads of the one that was open before.
  virtual wire::Study open(const wire::Open &request) = 0;
  virtual wire::Builds build(const wire::Build &request) = 0;
  virtual wire::Prepared prepare(const wire::Prepare &request) = 0;
  virtual wire::Size findSize(const wire::FindSize &request) = 0;
  virtual wire::Checks check(const wire::Check &request) = 0;
  virtual wire::Observations observe(const wire::Observe &request) = 0;
  virtual wire::Times race(const wire::Race &request) = 0;
};

} // namespace looptune
