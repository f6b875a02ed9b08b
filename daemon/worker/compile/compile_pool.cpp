#include "daemon/worker/compile/compile_pool.h"

#include "support/process.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <poll.h>

namespace looptune {
namespace {

constexpr unsigned mostChildren = 16;

struct Task {
  std::size_t child;
  int job;
  Deadline deadline;
};

wire::Built outcomeOf(wire::Reply reply, const wire::Build &build, bool outOfTime) {
  if (!reply.has_error())
    return std::move(*reply.mutable_built());
  wire::Built built;
  v1::Trial &trial = *built.mutable_trial();
  if (reply.error().code() != v1::Error::TIMED_OUT) {
    trial.set_outcome(v1::Trial::COMPILE_FAILED);
    trial.set_detail("LLVM failed: " + reply.error().message());
  } else if (!outOfTime) {
    trial.set_outcome(v1::Trial::TOO_COSTLY);
    trial.set_detail(absl::StrFormat("took more than %.2g s to compile", build.seconds_each()));
  }
  return built;
}

} // namespace

CompilePool::CompilePool(std::function<wire::Built(const wire::Job &)> compile)
    : handle_([compile = std::move(compile)](const wire::Request &request) {
        wire::Reply reply;
        *reply.mutable_built() = compile(request.compile());
        return reply;
      }),
      children_(std::min(usableCpus(), mostChildren)) {}

std::vector<wire::Built> CompilePool::run(const wire::Build &build) {
  const Deadline end(build.seconds_in_all());
  std::vector<wire::Built> results(build.jobs_size());
  std::vector<Task> running;
  int next = 0;
  const auto start = [&](std::size_t index) {
    if (next == build.jobs_size() || end.passed())
      return;
    if (!children_[index] || !children_[index]->alive())
      children_[index] = std::make_unique<Child>(handle_);
    wire::Request request;
    *request.mutable_compile() = build.jobs(next);
    children_[index]->send(request);
    running.push_back({index, next++, Deadline(std::min(build.seconds_each(), end.left()))});
  };

  for (std::size_t index = 0; index < children_.size(); ++index)
    start(index);
  while (!running.empty()) {
    std::vector<pollfd> sockets;
    double wait = 1;
    for (const Task &task : running) {
      sockets.push_back({.fd = children_[task.child]->socket(), .events = POLLIN});
      wait = std::clamp(task.deadline.left(), 0.0, wait);
    }
    poll(sockets.data(), sockets.size(), static_cast<int>(wait * 1000) + 1);
    for (std::size_t at = sockets.size(); at-- > 0;) {
      const Task task = running[at];
      if (sockets[at].revents == 0 && !task.deadline.passed())
        continue;
      running.erase(running.begin() + static_cast<std::ptrdiff_t>(at));
      results[task.job] = outcomeOf(children_[task.child]->receive(task.deadline), build, end.passed());
      start(task.child);
    }
  }
  return results;
}

} // namespace looptune
