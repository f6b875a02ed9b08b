#include "daemon/service/worker_runner.h"

#include "proto/failure.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace looptune {

WorkerRunner::WorkerRunner(WorkerProgram program, const v1::Kernel &kernel, std::function<bool()> cancelled)
    : program_(std::move(program)), kernel_(kernel), cancelled_(std::move(cancelled)) {}

WorkerRunner::~WorkerRunner() {
  dismiss();
}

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
  const Channel theirs(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.socket(), STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // A process group of its own lets one signal end the worker and its forks.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  std::string name = program_.executable.string();
  std::string unconfined = "--unconfined";
  const std::array<char *, 3> arguments{name.data(), program_.confined ? nullptr : unconfined.data(),
                                        nullptr};
  const std::array<char *, 1> environment{nullptr};
  const int error =
      posix_spawn(&pid_, name.c_str(), &files, &attributes, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    pid_ = 0;
    throw Failure(v1::Error::INTERNAL, absl::StrCat("cannot start ", name, ": ", std::strerror(error)));
  }
}

std::string WorkerRunner::stop() {
  kill(-pid_, SIGKILL);
  return reap(std::exchange(pid_, 0));
}

void WorkerRunner::addTime(const std::string &phase, double seconds) {
  auto entry = std::ranges::find(phases_, phase, &v1::PhaseTime::name);
  if (entry == phases_.end())
    entry = phases_.emplace(entry);
  entry->set_name(phase);
  entry->set_seconds(entry->seconds() + seconds);
}

wire::Reply WorkerRunner::ask(const wire::Request &request, const char *phase, double seconds) {
  // Only a backstop, since the worker limits each compile and each call. But it cannot stop modelling loops.
  const double limit = request.has_open() && seconds > 0 ? seconds + 0.5 : (2 * seconds) + 120;
  if (pid_ == 0)
    throw Failure(v1::Error::INTERNAL, "the worker is gone");
  const Stopwatch watch;
  wire::Reply reply;
  std::ignore = channel_->send(request);
  // A reply can grow fiftyfold when it is parsed, and those of the bench are the easiest to forge.
  const bool fromBench = !request.has_describe() && !request.has_open() && !request.has_build();
  const Channel::Result result = channel_->receive(
      reply, Deadline(limit),
      [&] {
        if (cancelled_())
          throw Cancelled();
      },
      (fromBench ? 4U : 32U) << 20);
  addTime(phase, watch.seconds());
  if (result != Channel::Result::Done) {
    const std::string end = stop();
    if (result == Channel::Result::TimedOut)
      throw Failure(v1::Error::TIMED_OUT,
                    absl::StrCat("the worker ran past its time limit (phase: ", phase, ")"));
    if (request.has_describe() && end.find("SIGKILL") == std::string::npos)
      throw Failure(v1::Error::BAD_REQUEST, "the IR or bitcode is corrupt: the worker that read it " + end);
    throw Failure(v1::Error::INTERNAL, absl::StrCat("the worker ", end, " (phase: ", phase, ")"));
  }
  if (reply.has_error())
    throw Failure(reply.error());
  return reply;
}

wire::Host WorkerRunner::probe() {
  start();
  wire::Request request;
  request.mutable_probe();
  return ask(request, "look at the machine").host();
}

wire::Description WorkerRunner::describe() {
  if (pid_ == 0)
    start();
  wire::Request request;
  *request.mutable_describe() = kernel_;
  return ask(request, "read the module").description();
}

wire::Study WorkerRunner::open(const wire::Open &request) {
  if (pid_ == 0)
    describe();
  wire::Request outer;
  *outer.mutable_open() = request;
  return ask(outer, "model the loops and compile the default", request.seconds()).study();
}

wire::Builds WorkerRunner::build(const wire::Build &request) {
  wire::Request outer;
  *outer.mutable_build() = request;
  return ask(outer, "compile variants", request.seconds_in_all()).builds();
}

wire::Prepared WorkerRunner::prepare(const wire::Prepare &request) {
  wire::Request outer;
  *outer.mutable_prepare() = request;
  return ask(outer, request.has_like() ? "make inputs of other sizes" : "make inputs", request.seconds())
      .prepared();
}

wire::Size WorkerRunner::findSize(const wire::FindSize &request) {
  wire::Request outer;
  *outer.mutable_find_size() = request;
  return ask(outer, "make inputs of other sizes").size();
}

wire::Checks WorkerRunner::check(const wire::Check &request) {
  wire::Request outer;
  *outer.mutable_check() = request;
  return ask(outer, "check results", request.seconds()).checks();
}

wire::Times WorkerRunner::race(const wire::Race &request) {
  // A race is as long as the search found room for in its budget.
  constexpr double longestRace = 3600;
  wire::Request outer;
  *outer.mutable_race() = request;
  return ask(outer, request.deciding() ? "time the finalists" : "time variants", longestRace).times();
}

} // namespace looptune
