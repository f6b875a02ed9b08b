#pragma once

#include "daemon/service/worker_runner.h"

#include <mutex>

namespace looptune {

/// The worker's program, and what it says of the machine. Its files can be upgraded under a running daemon.
/// Thread-safe.
class Workers {
public:
  /// Throws Failure if no worker starts.
  explicit Workers(std::filesystem::path executable);

  [[nodiscard]] const WorkerProgram &program() const { return program_; }
  /// As of the last look.
  wire::Host host();
  /// Looks again if the files have changed. Throws Refusal if they are of another release.
  v1::Machine machine();

private:
  [[nodiscard]] std::string stampOfFiles() const;
  void look();

  WorkerProgram program_;
  std::mutex mutex_;
  wire::Host host_;
  std::string stamp_;
};

} // namespace looptune
