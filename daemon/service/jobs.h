#pragma once

#include "daemon/service/task.h"
#include "support/deadline.h"

#include <condition_variable>
#include <list>
#include <memory>

namespace looptune {

/// The jobs that run, each on a thread of its own, and the outcomes of detached ones. Thread-safe. Throws
/// Rejection, Cancelled, and whatever a job threw.
class Jobs {
public:
  /// A call that follows a job.
  struct Subscriber {
    std::function<bool()> gone;
    std::function<void(const v1::TuneEvent &)> send;
  };

  explicit Jobs(std::function<v1::Answer(const Task &)> answer) : answer_(std::move(answer)) {}
  Jobs(const Jobs &) = delete;
  Jobs &operator=(const Jobs &) = delete;
  /// Cancels the jobs, and waits for them.
  ~Jobs();

  /// Starts a job, or joins an identical one of the same owner. `held` is released when the request is freed.
  void submit(v1::TuneRequest request, const Caller &caller, const Subscriber &subscriber,
              std::shared_ptr<void> held = {});
  void wait(const std::string &id, const Caller &caller, const Subscriber &subscriber);
  v1::Job cancel(const std::string &id, const Caller &caller);
  v1::JobList list();

  /// Refuses all further jobs.
  void close();
  /// Closes, or throws Rejection if a job runs or an outcome waits to be fetched.
  void closeIfIdle();
  void cancelAll();
  [[nodiscard]] bool closed();
  [[nodiscard]] unsigned live();
  /// The time since the last job ended. It is 0 while a job runs or an outcome waits to be fetched.
  [[nodiscard]] double idleSeconds();

private:
  struct Job;
  using Lock = std::unique_lock<std::mutex>;

  void run(std::shared_ptr<Job> job, v1::TuneRequest &request);
  void follow(Lock &lock, const std::shared_ptr<Job> &job, const Subscriber &subscriber, bool untilQueued);
  std::shared_ptr<Job> find(const std::string &id, const Caller &caller);
  void forgetOld();
  bool isIdle();

  const std::function<v1::Answer(const Task &)> answer_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Job>> jobs_;
  unsigned threads_ = 0;
  bool closed_ = false;
  Stopwatch idle_;
};

} // namespace looptune
