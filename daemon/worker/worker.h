// The worker reads IR but runs none of it. Forks in its compile pool build the variants. Another fork, the
// bench, links them with ORC, makes inputs, checks results and times calls. A fork that dies is restarted.
#pragma once

#include "looptune/worker/worker.pb.h"

#include <functional>
#include <memory>

namespace looptune {

class Submission;

class Worker {
public:
  Worker();
  ~Worker();

  /// Throws Failure.
  wire::Reply handle(const wire::Request &request);

private:
  class OpenFunction;

  std::unique_ptr<Submission> submission_;
  std::unique_ptr<OpenFunction> function_;
};

/// The body of main. Enters the sandbox, then passes each request to `handle` until the daemon disconnects.
int runWorker(int argc, char **argv, const std::function<wire::Reply(const wire::Request &)> &handle);

} // namespace looptune
