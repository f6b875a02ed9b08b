#include "daemon/service/worker_runner.h"

#include "proto/failure.h"
#include "support/process.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <sys/socket.h>
#include <sys/wait.h>

namespace looptune {

void WorkerRunner::dismiss() {
  if (pid_ != 0)
    stop();
}

void WorkerRunner::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Failure(v1::Error::INTERNAL, absl::StrCat("cannot make a socket: ", std::strerror(errno)));
  channel_ = std::make_unique<Channel>(ends[0]);
  // A worker that stops reading must not hold its job for ever.
  const timeval patience{.tv_sec = 30};
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const Descriptor theirs(ends[1]);

  Words command{program_.executable};
  if (!program_.confined)
    command.emplace_back("--unconfined");
  try {
    // A process group of its own lets one signal end the worker and its forks.
    pid_ = startProcess({.command = command,
                         .inheritsEnvironment = false,
                         .streams = {theirs.get(), -1, -1},
                         .group = Launch::Group::Own,
                         .isolated = true});
  } catch (const std::runtime_error &error) {
    throw Failure(v1::Error::INTERNAL, error.what());
  }
}

int WorkerRunner::stop() {
  kill(-pid_, SIGKILL);
  return waitFor(std::exchange(pid_, 0));
}

void WorkerRunner::addTime(const std::string &phase, double seconds) {
  auto entry = std::ranges::find(phases_, phase, &v1::PhaseTime::name);
  if (entry == phases_.end())
    entry = phases_.emplace(entry);
  entry->set_name(phase);
  entry->set_seconds(entry->seconds() + seconds);
}

wire::Reply WorkerRunner::ask(const wire::Request &request, const char *phase, double seconds) {
  // The worker limits each compile and each call itself, so for those this limit is only a backstop. It
  // cannot interrupt the modelling of loops, so opening a function gets a tight one.
  const double limit = request.has_open() && seconds > 0 ? seconds + 0.5 : (2 * seconds) + 120;
  if (pid_ == 0)
    throw Failure(v1::Error::INTERNAL, "the worker is gone");
  const Stopwatch stopwatch;
  wire::Reply reply;
  std::ignore = channel_->send(request);
  // Parsing can grow a reply fiftyfold, and those of the process that runs client code are easiest to forge.
  const bool fromBench = !request.has_describe() && !request.has_open() && !request.has_build();
  const Channel::Result result = channel_->receive(
      reply, Deadline(limit),
      [&] {
        if (cancelled_())
          throw Cancelled();
      },
      (fromBench ? 4U : 32U) << 20);
  addTime(phase, stopwatch.seconds());
  if (result != Channel::Result::Done) {
    const int status = stop();
    const std::string end = describeWorkersEnd(status);
    if (result == Channel::Result::TimedOut)
      throw Failure(v1::Error::TIMED_OUT,
                    absl::StrCat("the worker ran past its time limit (phase: ", phase, ")"));
    if (request.has_describe() && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
      throw Failure(v1::Error::BAD_REQUEST, "the IR or bitcode is corrupt: the worker that read it " + end);
    throw Failure(v1::Error::INTERNAL, absl::StrCat("the worker ", end, " (phase: ", phase, ")"));
  }
  if (reply.has_error())
    throw Failure(reply.error());
  return reply;
}

wire::Host WorkerRunner::probe() {
  start();
  return ask(&wire::Request::mutable_probe, {}, "look at the machine").host();
}

wire::Limits WorkerRunner::measureLimits(std::uint64_t bytes) {
  start();
  wire::MeasureLimits request;
  request.set_bytes(bytes);
  return ask(&wire::Request::mutable_measure_limits, request, "measure the machine's limits").limits();
}

wire::Description WorkerRunner::describe() {
  if (pid_ == 0)
    start();
  return ask(&wire::Request::mutable_describe, kernel_, "read the module").description();
}

wire::Study WorkerRunner::open(const wire::Open &request) {
  if (pid_ == 0)
    describe();
  return ask(&wire::Request::mutable_open, request, "model the loops and compile the default",
             request.seconds())
      .study();
}

wire::Builds WorkerRunner::build(const wire::Build &request) {
  return ask(&wire::Request::mutable_build, request, "compile variants", request.seconds_in_all()).builds();
}

wire::Prepared WorkerRunner::prepare(const wire::Prepare &request) {
  return ask(&wire::Request::mutable_prepare, request,
             request.has_like() ? "make inputs of other sizes" : "make inputs", request.seconds())
      .prepared();
}

wire::Size WorkerRunner::findSize(const wire::FindSize &request) {
  return ask(&wire::Request::mutable_find_size, request, "make inputs of other sizes").size();
}

wire::Checks WorkerRunner::check(const wire::Check &request) {
  return ask(&wire::Request::mutable_check, request, "check results", request.seconds()).checks();
}

wire::Observations WorkerRunner::observe(const wire::Observe &request) {
  return ask(&wire::Request::mutable_observe, request, "watch what guards test").observations();
}

wire::Times WorkerRunner::race(const wire::Race &request) {
  // A race is as long as the search found room for in its budget.
  constexpr double longestRace = 3600;
  return ask(&wire::Request::mutable_race, request,
             request.deciding() ? "time the finalists" : "time variants", longestRace)
      .times();
}

} // namespace looptune
