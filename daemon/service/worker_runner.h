#pragma once

#include "daemon/service/rejection.h"
#include "daemon/session/runner.h"
#include "proto/channel.h"

#include <filesystem>
#include <memory>

namespace looptune {

struct WorkerProgram {
  std::filesystem::path executable;
  /// If false, the worker runs without a sandbox.
  bool confined = true;
};

/// A Runner that is a looptune-worker process. One that dies or hangs is replaced at the next open().
class WorkerRunner : public Runner {
public:
  /// `cancelled` is polled while the worker works.
  WorkerRunner(WorkerProgram program, const v1::Kernel &kernel, std::function<bool()> cancelled)
      : program_(std::move(program)), kernel_(kernel), cancelled_(std::move(cancelled)) {}
  ~WorkerRunner() override { dismiss(); }

  /// Has the worker read the kernel and list its functions, which runs none of the client's code.
  wire::Description describe();
  /// Has a worker describe the machine. A runner that is probed must be asked nothing else.
  wire::Host probe();
  wire::Limits measureLimits(std::uint64_t bytes);
  /// Ends the worker, and gives back its memory.
  void dismiss();

  wire::Study open(const wire::Open &request) override;
  wire::Builds build(const wire::Build &request) override;
  wire::Prepared prepare(const wire::Prepare &request) override;
  wire::Size findSize(const wire::FindSize &request) override;
  wire::Checks check(const wire::Check &request) override;
  wire::Observations observe(const wire::Observe &request) override;
  wire::Times race(const wire::Race &request) override;

  /// Where the time went, in the order in which the phases first came up.
  [[nodiscard]] const std::vector<v1::PhaseTime> &phases() const { return phases_; }
  void addTime(const std::string &phase, double seconds);

private:
  void start();
  /// Kills the worker, and returns its wait status.
  int stop();
  wire::Reply ask(const wire::Request &request, const char *phase, double seconds = 0);
  /// Asks with a request whose `field` is `message`.
  template <typename Message>
  wire::Reply ask(Message *(wire::Request::*field)(), const Message &message, const char *phase,
                  double seconds = 0) {
    wire::Request request;
    *(request.*field)() = message;
    return ask(request, phase, seconds);
  }

  WorkerProgram program_;
  const v1::Kernel &kernel_;
  std::function<bool()> cancelled_;
  pid_t pid_ = 0;
  std::unique_ptr<Channel> channel_;
  std::vector<v1::PhaseTime> phases_;
};

} // namespace looptune
