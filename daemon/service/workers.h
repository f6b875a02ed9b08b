#pragma once

#include "daemon/service/worker_runner.h"

#include <map>
#include <mutex>
#include <optional>

namespace looptune {

/// The worker's program, and what it says of the machine. Its files can be upgraded under a running daemon.
/// Thread-safe.
class Workers {
public:
  explicit Workers(std::filesystem::path executable) : program_{std::move(executable)} {}

  /// Must be called first. Finds out whether workers can have a sandbox. Throws Failure if none starts.
  void start();

  [[nodiscard]] const WorkerProgram &program() const { return program_; }
  /// What a worker said of the machine when it was last probed.
  wire::Host host();
  /// Probes again if the worker's files have changed. Throws Rejection if they are of another release.
  v1::Machine machine();
  /// What one core can do in a nanosecond, on data of this size. A worker of its own measures each size once,
  /// so the caller must hold the timing gate. Nothing if that fails, as for want of memory.
  std::optional<wire::Work> limits(std::uint64_t bytes);

private:
  [[nodiscard]] std::string stampOfFiles() const;
  void look();

  WorkerProgram program_;
  std::mutex mutex_;
  wire::Host host_;
  std::string stamp_;
  std::map<std::uint64_t, wire::Work> limits_;
};

} // namespace looptune
