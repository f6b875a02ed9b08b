#pragma once

#include "daemon/service/checked_runner.h"
#include "daemon/verdicts/copies.h"
#include "daemon/verdicts/tuning.h"
#include "tests/daemon/search/simulated_runner.h"

namespace looptune {

/// A simulated worker that a client's code has taken over.
class TamperingRunner : public SimulatedRunner {
public:
  explicit TamperingRunner(std::function<void(google::protobuf::Message &)> tamper, int loops = 1)
      : SimulatedRunner(loops), tamper_(std::move(tamper)) {
    // Small enough to be watched, which takes one more kind of reply.
    speedup = [](const Situation &situation) { return situation.on(0).width == 32 ? 1.3 : 1; };
    function.set_linkage_name("f");
    wire::Copy &copy = *function.add_copies();
    copy.set_linkage_name("g");
    (*copy.mutable_loop_ids())[0] = 0;
  }

  wire::Study open(const wire::Open &request) override { return tampered(SimulatedRunner::open(request)); }
  wire::Builds build(const wire::Build &request) override {
    return tampered(SimulatedRunner::build(request));
  }
  wire::Prepared prepare(const wire::Prepare &request) override {
    return tampered(SimulatedRunner::prepare(request));
  }
  wire::Size findSize(const wire::FindSize &request) override {
    return tampered(SimulatedRunner::findSize(request));
  }
  wire::Checks check(const wire::Check &request) override {
    return tampered(SimulatedRunner::check(request));
  }
  wire::Times race(const wire::Race &request) override { return tampered(SimulatedRunner::race(request)); }

  /// As the daemon does it. Throws Failure.
  v1::FunctionReport tune() {
    wire::Description description;
    *description.add_functions() = function;
    description = tampered(description);
    looptune::check(description);
    CheckedRunner runner(*this, description);
    const Goals goals({});
    v1::FunctionReport report;
    for (const wire::Function &each : description.functions()) {
      report.Clear();
      tuneFunction(runner, each, goals, Deadline(1000), [](const char *, double) {}, report);
      checkCopies(runner, each, goals, Deadline(1000), report);
    }
    return report;
  }

private:
  template <typename Reply>
  Reply tampered(Reply reply) {
    tamper_(reply);
    return reply;
  }

  std::function<void(google::protobuf::Message &)> tamper_;
};

} // namespace looptune
