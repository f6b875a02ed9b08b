#pragma once

#include "daemon/search/runner.h"
#include "daemon/service/refusal.h"
#include "proto/channel.h"

#include <filesystem>
#include <memory>

namespace looptune {

struct WorkerProgram {
  std::filesystem::path executable;
  /// If false, it runs without a sandbox.
  bool confined = true;
};

/// A Runner that is a looptune-worker process. One that dies or hangs is replaced at the next open().
class WorkerRunner : public Runner {
public:
  /// `cancelled` is polled while the worker works.
  WorkerRunner(WorkerProgram program, const v1::Kernel &kernel, std::function<bool()> cancelled);
  ~WorkerRunner() override;

  /// Runs none of the client's code.
  wire::Description describe();
  /// Must be all that this runner is asked.
  wire::Host probe();
  /// Ends the worker, and gives back its memory.
  void dismiss();

  wire::Study open(const wire::Open &request) override;
  wire::Builds build(const wire::Build &request) override;
  wire::Prepared prepare(const wire::Prepare &request) override;
  wire::Size findSize(const wire::FindSize &request) override;
  wire::Checks check(const wire::Check &request) override;
  wire::Times race(const wire::Race &request) override;

  /// Where the time went, in the order in which the phases first came up.
  [[nodiscard]] const std::vector<v1::PhaseTime> &phases() const { return phases_; }
  void addTime(const std::string &phase, double seconds);

private:
  void start();
  std::string stop();
  wire::Reply ask(const wire::Request &request, const char *phase, double seconds = 0);

  WorkerProgram program_;
  const v1::Kernel &kernel_;
  std::function<bool()> cancelled_;
  pid_t pid_ = 0;
  std::unique_ptr<Channel> channel_;
  std::vector<v1::PhaseTime> phases_;
};

} // namespace looptune
