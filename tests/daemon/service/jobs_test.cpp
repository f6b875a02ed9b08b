#include "daemon/service/jobs.h"
#include "daemon/service/rejection.h"

#include <gmock/gmock.h>

#include <array>
#include <future>

namespace looptune {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Its jobs run until they are released, and answer with their module.
class JobsTest : public testing::Test {
protected:
  struct Call {
    std::atomic<bool> gone = false;
    std::promise<std::string> id;
    std::string note;
    std::future<void> done;
  };

  Jobs::Subscriber watcherOf(Call &call) {
    return {[&] { return call.gone.load(); },
            [&](const v1::TuneEvent &event) {
              if (event.has_job_id())
                call.id.set_value(event.job_id());
              if (event.has_answer())
                call.note = event.answer().notes(0);
            }};
  }

  /// Returns the job's id.
  std::string submit(Call &call, const std::string &module, const Caller &caller = {}, bool detach = false) {
    v1::TuneRequest request;
    request.mutable_kernel()->set_module(module);
    request.set_detach(detach);
    std::future<std::string> id = call.id.get_future();
    call.done = std::async(std::launch::async,
                           [this, &call, request, caller] { jobs.submit(request, caller, watcherOf(call)); });
    return id.get();
  }

  v1::Answer answer(const Task &task) {
    ++started;
    if (task.request.kernel().module() == "refused")
      throw Rejection(absl::StatusCode::kResourceExhausted, "full");
    task.onProgress(v1::Job::RUNNING, {});
    for (; !released; std::this_thread::sleep_for(1ms))
      if (task.cancelled())
        throw Cancelled();
    v1::Answer made;
    made.add_notes(task.request.kernel().module());
    return made;
  }

  std::atomic<int> started = 0;
  std::atomic<bool> released = false;
  Jobs jobs{[this](const Task &task) { return answer(task); }};
  Call one;
  Call two;
  Call three;
};

// The first of the suite: it is the libraries' first use in a process that can race.
TEST_F(JobsTest, ManyEndAtOnce) {
  std::array<Call, 16> calls;
  for (std::size_t at = 0; at < calls.size(); ++at)
    submit(calls[at], std::to_string(at));
  released = true;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    calls[at].done.get();
    EXPECT_EQ(calls[at].note, std::to_string(at));
  }
}

TEST_F(JobsTest, IdenticalRequestsShareAJobThatOutlivesOneOfThem) {
  const std::string id = submit(one, "code");
  EXPECT_EQ(submit(two, "code"), id);
  EXPECT_NE(submit(three, "other code"), id);
  one.gone = true;
  EXPECT_THROW(one.done.get(), Cancelled);
  released = true;
  two.done.get();
  three.done.get();
  EXPECT_EQ(two.note, "code");
  EXPECT_EQ(started, 2);
  EXPECT_EQ(jobs.list().jobs_size(), 0);
}

TEST_F(JobsTest, TheLastCallTakesItsJobAlong) {
  submit(one, "code");
  one.gone = true;
  EXPECT_THROW(one.done.get(), Cancelled);
  while (jobs.live() > 0)
    std::this_thread::sleep_for(1ms);
  EXPECT_EQ(jobs.list().jobs_size(), 0);
}

TEST_F(JobsTest, ADetachedJobKeepsTheDaemonUpUntilItsAnswerIsFetched) {
  const std::string id = submit(one, "code", {}, true);
  one.done.get();
  released = true;
  while (jobs.live() > 0)
    std::this_thread::sleep_for(1ms);
  EXPECT_EQ(jobs.idleSeconds(), 0);
  EXPECT_THROW(jobs.closeIfIdle(), Rejection);
  jobs.wait(id, {}, watcherOf(two));
  EXPECT_EQ(two.note, "code");
  EXPECT_GT(jobs.idleSeconds(), 0);
}

TEST_F(JobsTest, ADetachingClientHearsOfARefusal) {
  submit(one, "refused", {}, true);
  EXPECT_THAT([&] { one.done.get(); }, ThrowsMessage<Rejection>("full"));
}

TEST_F(JobsTest, AClientHasNoPartInAnothersJob) {
  const std::string id = submit(one, "code", {"one", "one"});
  EXPECT_NE(submit(two, "code", {"two", "two"}), id);
  EXPECT_THAT([&] { jobs.cancel(id, {"two", "two"}); },
              ThrowsMessage<Rejection>(HasSubstr("another client's")));
  EXPECT_THAT([&] { jobs.wait(id, {"two", "two"}, {}); },
              ThrowsMessage<Rejection>(HasSubstr("another client's")));
  EXPECT_EQ(jobs.cancel(id, {}).state(), v1::Job::CANCELLED);
  EXPECT_THROW(one.done.get(), Cancelled);
  released = true;
  two.done.get();
}

TEST_F(JobsTest, ClosingRefusesNewJobsAndLetsTheOthersEnd) {
  submit(one, "code");
  jobs.close();
  EXPECT_THAT([&] { jobs.submit({}, {}, {}); }, ThrowsMessage<Rejection>(HasSubstr("stopping")));
  released = true;
  one.done.get();
  EXPECT_EQ(one.note, "code");
}

} // namespace
} // namespace looptune
