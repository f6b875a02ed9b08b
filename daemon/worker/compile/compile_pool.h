#pragma once

#include "daemon/worker/sandbox/child.h"

namespace looptune {

/// Compiles on every core, in forks of the worker, so that a slow compile can be killed.
class CompilePool {
public:
  explicit CompilePool(std::function<wire::Built(const wire::Job &)> compile);

  /// Returns the results in the order of the jobs.
  std::vector<wire::Built> run(const wire::Build &build);

private:
  Handler handle_;
  std::vector<std::unique_ptr<Child>> children_;
};

} // namespace looptune
