// The worker reads IR but runs none of it. Its compile pool builds variants; its bench, another fork, links
// them with ORC, makes inputs, checks and times. Either may die, and is then made again.
#pragma once

#include "looptune/worker/worker.pb.h"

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

} // namespace looptune
