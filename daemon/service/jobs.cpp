#include "daemon/service/jobs.h"

#include "daemon/service/log.h"
#include "daemon/service/rejection.h"
#include "daemon/service/request.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <atomic>
#include <malloc.h>
#include <random>
#include <thread>

namespace looptune {

using namespace std::chrono_literals;

namespace {

void returnFreedMemory() {
  // If another allocator serves malloc, glibc's sets itself up in this call, and takes no lock to do so.
  static std::mutex oneAtATime;
  const std::scoped_lock lock(oneAtATime);
  malloc_trim(0);
}

} // namespace

namespace {

/// What tells apart two requests that ask one question.
std::string flagsOf(const v1::TuneRequest &request) {
  return absl::StrCat(request.retune(), request.with_assembly(), request.stored_only(),
                      absl::StrJoin(request.trace(), ","), " ", absl::StrJoin(request.only_functions(), ","),
                      " ", request.has_stored_for(), request.stored_for().SerializeAsString());
}

} // namespace

struct Jobs::Job {
  [[nodiscard]] bool ended() const { return shown.state() >= v1::Job::DONE; }

  [[nodiscard]] bool serves(const std::string &asked, const v1::TuneRequest &request,
                            const Caller &by) const {
    // The command line takes the time of its own compile off the budget, so no two are quite equal.
    return !ended() && !cancelled && asked == question && by.owner == caller.owner &&
           flags == flagsOf(request) && std::abs(budget - request.budget_seconds()) <= 0.1 * budget;
  }

  [[nodiscard]] v1::Job describe() const {
    v1::Job now = shown;
    now.set_age_seconds(age.seconds());
    return now;
  }

  std::string question;
  std::string flags;
  double budget = 0;
  Caller caller;
  std::atomic<bool> cancelled = false;

  v1::Job shown;
  Stopwatch age;
  unsigned updates = 0;
  unsigned subscribers = 0;
  bool fetched = false;
  /// The outcome and the error are written once, before the job's state shows that it has ended.
  v1::TuneEvent outcome;
  std::exception_ptr error;
  Stopwatch sinceEnd;
};

Jobs::~Jobs() {
  close();
  cancelAll();
  Lock lock(mutex_);
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void Jobs::submit(v1::TuneRequest request, const Caller &caller, const Subscriber &subscriber,
                  std::shared_ptr<void> held) {
  const std::string question = digestOfQuestion(request);
  const bool detach = request.detach();
  Lock lock(mutex_);
  if (closed_)
    throw Rejection(absl::StatusCode::kUnavailable, "the daemon is stopping");
  // A client that repeats a question will not fetch the outcome of its earlier, detached job.
  for (const auto &each : jobs_)
    each->fetched |= each->ended() && each->question == question && each->caller.owner == caller.owner;
  const auto twin =
      std::ranges::find_if(jobs_, [&](const auto &each) { return each->serves(question, request, caller); });
  const std::shared_ptr<Job> job = twin != jobs_.end() ? *twin : std::make_shared<Job>();
  if (twin == jobs_.end()) {
    std::random_device random;
    job->shown.set_id(absl::StrFormat("%08x%04x", random(), random() & 0xFFFF));
    job->shown.set_state(v1::Job::READING);
    job->shown.set_client(caller.name);
    job->question = question;
    job->flags = flagsOf(request);
    job->budget = request.budget_seconds();
    job->caller = caller;
    // A worker ends with the thread that started it, so that thread must be the job's own.
    std::thread([this, own = job, request = std::move(request), held = std::move(held)]() mutable {
      run(std::move(own), request);
      held.reset();
      returnFreedMemory();
      const std::scoped_lock last(mutex_);
      --threads_;
      changed_.notify_all();
    }).detach();
    ++threads_;
    jobs_.push_back(job);
  }
  follow(lock, job, subscriber, detach);
}

void Jobs::run(std::shared_ptr<Job> job, v1::TuneRequest &request) {
  Lock lock(mutex_);
  const auto onProgress = [&](v1::Job::State state, const v1::Progress &progress) {
    const std::scoped_lock briefly(mutex_);
    job->shown.set_state(state);
    *job->shown.mutable_progress() = progress;
    ++job->updates;
    changed_.notify_all();
  };
  const Task task{job->shown.id(), request, job->question, job->caller, [&] { return job->cancelled.load(); },
                  onProgress};
  lock.unlock();
  v1::Job::State end = v1::Job::DONE;
  try {
    *job->outcome.mutable_answer() = answer_(task);
  } catch (const Cancelled &) {
    end = v1::Job::CANCELLED;
    job->error = std::current_exception();
  } catch (...) {
    end = v1::Job::FAILED;
    job->error = std::current_exception();
  }
  request = {};
  logEvent("job ended", {{"job", task.id},
                         {"client", task.caller.name},
                         {"state", v1::Job::State_Name(end)},
                         {"seconds", std::round(1000 * job->age.seconds()) / 1000}});
  lock.lock();
  job->shown.set_state(end);
  job->sinceEnd = idle_ = {};
  // This thread is detached: it must not be left to free the job once all others have gone on.
  job.reset();
  forgetOld();
  changed_.notify_all();
}

void Jobs::follow(Lock &lock, const std::shared_ptr<Job> &job, const Subscriber &subscriber,
                  bool untilQueued) {
  ++job->subscribers;
  const absl::Cleanup unsubscribe = [&] {
    if (!lock.owns_lock())
      lock.lock();
    if (--job->subscribers == 0 && !job->shown.detached())
      job->cancelled = true;
    forgetOld();
  };
  const auto send = [&](const v1::TuneEvent &event) {
    lock.unlock();
    subscriber.send(event);
    lock.lock();
  };
  v1::TuneEvent event;
  event.set_job_id(job->shown.id());
  send(event);
  for (unsigned seen = 0; !job->ended() && !(untilQueued && job->shown.state() != v1::Job::READING);) {
    if (std::exchange(seen, job->updates) != job->updates) {
      *event.mutable_progress() = job->shown.progress();
      send(event);
      continue;
    }
    changed_.wait_for(lock, 50ms);
    if (subscriber.gone())
      throw Cancelled();
  }
  job->fetched |= job->ended() && !untilQueued;
  if (job->ended() && job->error)
    std::rethrow_exception(job->error);
  if (untilQueued)
    job->shown.set_detached(true);
  else
    send(job->outcome);
}

void Jobs::forgetOld() {
  constexpr double keptSeconds = 24 * 3600;
  constexpr std::ptrdiff_t mostKept = 256;
  const auto isOver = [](const auto &job) { return job->ended() && job->subscribers == 0; };
  std::erase_if(jobs_, [&](const auto &job) {
    return isOver(job) && (!job->shown.detached() || job->sinceEnd.seconds() > keptSeconds);
  });
  std::ptrdiff_t surplus = std::ranges::count_if(jobs_, isOver) - mostKept;
  std::erase_if(jobs_, [&](const auto &job) { return isOver(job) && surplus-- > 0; });
}

std::shared_ptr<Jobs::Job> Jobs::find(const std::string &id, const Caller &caller) {
  const auto found = std::ranges::find_if(jobs_, [&](const auto &each) { return each->shown.id() == id; });
  if (found == jobs_.end())
    throw Rejection(absl::StatusCode::kNotFound,
                    "there is no job '" + id +
                        "'; if it has ended, the same request gets its answer from the store");
  if (!caller.isLocal() && caller.owner != (*found)->caller.owner)
    throw Rejection(absl::StatusCode::kPermissionDenied, "job " + id + " is another client's");
  return *found;
}

void Jobs::wait(const std::string &id, const Caller &caller, const Subscriber &subscriber) {
  Lock lock(mutex_);
  follow(lock, find(id, caller), subscriber, false);
}

v1::Job Jobs::cancel(const std::string &id, const Caller &caller) {
  Lock lock(mutex_);
  const std::shared_ptr<Job> job = find(id, caller);
  job->cancelled = true;
  job->fetched = true;
  changed_.wait(lock, [&] { return job->ended(); });
  return job->describe();
}

v1::JobList Jobs::list() {
  const std::scoped_lock lock(mutex_);
  forgetOld();
  v1::JobList all;
  for (const auto &job : jobs_)
    *all.add_jobs() = job->describe();
  return all;
}

bool Jobs::isIdle() {
  forgetOld();
  return std::ranges::all_of(
      jobs_, [](const auto &job) { return job->ended() && job->fetched && job->subscribers == 0; });
}

void Jobs::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

void Jobs::closeIfIdle() {
  const std::scoped_lock lock(mutex_);
  if (!isIdle())
    throw Rejection(absl::StatusCode::kFailedPrecondition, "the daemon has jobs");
  closed_ = true;
}

void Jobs::cancelAll() {
  const std::scoped_lock lock(mutex_);
  for (const auto &job : jobs_)
    job->cancelled = true;
}

bool Jobs::closed() {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

unsigned Jobs::live() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(jobs_, [](const auto &job) { return !job->ended(); });
}

double Jobs::idleSeconds() {
  const std::scoped_lock lock(mutex_);
  return isIdle() ? idle_.seconds() : 0;
}

} // namespace looptune
