#include "looptune/client.h"
#include "support/files.h"
#include "support/limits.h"
#include "tests/support/kernels.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include <csignal>
#include <thread>

namespace looptune {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

v1::TuneRequest requestFor(const std::string &source) {
  v1::TuneRequest request;
  *request.mutable_kernel() = kernelOf(source, {"-O2"});
  return request;
}

v1::TuneRequest quick() {
  return requestFor(
      "int sum(const char *a) { int s = 0; for (int i = 0; i < 64; i++) s += a[i]; return s; }");
}

v1::TuneRequest endless() {
  v1::TuneRequest request =
      requestFor("void slow(volatile int *a, long n) { for (long i = 0; i < n; i++) a[i & 7]++; }");
  v1::Argument &size = *request.add_workloads()->add_arguments();
  size.set_name("n");
  size.set_constant("1000000000000");
  request.set_budget_seconds(250);
  return request;
}

class Library : public testing::Test {
protected:
  ~Library() override { EXPECT_TRUE(client.stopDaemon().ok()); }

  [[nodiscard]] Client connect() const {
    setenv("LOOPTUNE_HOME", home.path().c_str(), 1);
    unsetenv("LOOPTUNE_SERVER");
    return Client::connect({}).value();
  }

  void waitForJobs(unsigned count) const {
    while (client.status().value().jobs() != count)
      std::this_thread::sleep_for(5ms);
  }

  [[nodiscard]] std::string refusalOf(const v1::TuneRequest &request) const {
    const absl::Status status = client.tune(request).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    return std::string(status.message());
  }

  ScratchFolder home;
  Client client = connect();
};

TEST_F(Library, LooksUpByRequestAndByKeyWhileAJobRuns) {
  const v1::TuneRequest request = quick();
  EXPECT_EQ(client.lookUp(request).status().code(), absl::StatusCode::kNotFound);
  v1::FunctionReport report;
  while (!report.settled())
    report = client.tune(request).value().functions(0);
  const PendingAnswer other = client.start(endless());
  while (other.progress().phase() != "making inputs")
    std::this_thread::sleep_for(5ms);

  EXPECT_EQ(client.lookUp(request).value().functions(0).key(), report.key());
  EXPECT_EQ(client.lookUp(report.key()).value().report().name(), "sum");
  EXPECT_EQ(client.lookUp("no key").status().code(), absl::StatusCode::kNotFound);
  Words keys;
  EXPECT_TRUE(
      client.list({}, [&](const v1::StoredAnswer &each) { return keys.push_back(each.key()), true; }).ok());
  EXPECT_EQ(keys, Words{report.key()});
  EXPECT_FALSE(other.ready());
}

TEST_F(Library, AHandleADeadlineAndADroppedHandleEachEndTheirJob) {
  const PendingAnswer pending = client.start(endless());
  waitForJobs(1);
  pending.cancel();
  EXPECT_EQ(pending.wait().status().code(), absl::StatusCode::kCancelled);
  waitForJobs(0);
  EXPECT_EQ(client.tune(endless(), {.deadline = std::chrono::system_clock::now() + 500ms}).status().code(),
            absl::StatusCode::kDeadlineExceeded);
  waitForJobs(0);
  {
    const PendingAnswer dropped = client.start(endless());
    waitForJobs(1);
  }
  waitForJobs(0);
}

TEST_F(Library, AFullQueueSaysWhenToTryAgain) {
  v1::TuneRequest request = endless();
  absl::Status status;
  int accepted = -1;
  for (; status.ok(); ++accepted) {
    request.set_min_gain(0.1 + (0.01 * accepted));
    status = client.detach(request).status();
  }
  EXPECT_EQ(accepted, 16);
  EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_GE(Client::retryAfter(status).value_or(0s), 1s);
  EXPECT_EQ(client.status().value().queued(), 15U);
}

TEST_F(Library, ADaemonThatHasGoneIsStartedAgainForACallButNotForAJobUnderWay) {
  const PendingAnswer pending = client.start(endless());
  while (pending.progress().phase().empty())
    std::this_thread::sleep_for(5ms);
  kill(client.daemon().pid(), SIGKILL);
  EXPECT_EQ(pending.wait().status().code(), absl::StatusCode::kUnavailable);
  EXPECT_NE(client.status().value().pid(), client.daemon().pid());
}

TEST_F(Library, AWorkloadLargerThanAnyMessageArrivesWhole) {
  constexpr std::uint64_t size = mostMessageBytes + (40 * mebibyte);
  v1::TuneRequest request =
      requestFor(absl::StrCat("int last(const char *a) { if (a[", size - 1,
                              "] != 42) __builtin_trap();"
                              "int s = 0; for (int i = 0; i < 64; i++) s += a[i]; return s; }"));
  v1::Argument &buffer = *request.add_workloads()->add_arguments();
  buffer.set_name("a");
  buffer.mutable_contents()->resize(size);
  buffer.mutable_contents()->back() = 42;
  request.set_budget_seconds(200);
  request.set_min_gain(100);
  const v1::FunctionReport report = client.tune(request).value().functions(0);
  EXPECT_EQ(report.error().message(), "");
  EXPECT_EQ(report.workloads().at(0).trip_counts(0), 64);
}

TEST_F(Library, EachLimitIsNamed) {
  const v1::TuneRequest small = quick();
  v1::TuneRequest request = small;
  request.mutable_kernel()->mutable_module()->resize(mostModuleBytes + 1);
  EXPECT_EQ(refusalOf(request), "the limit on a module is 128 MiB, and this request has 129 MiB");

  request = small;
  std::string &contents = *request.add_workloads()->add_arguments()->mutable_contents();
  request.mutable_workloads(0)->mutable_arguments(0)->set_name("a");
  contents.resize(mostRequestBytes);
  EXPECT_THAT(refusalOf(request), HasSubstr("the limit on a request is 1024 MiB"));
  contents.resize(mostWorkloadBytes);
  EXPECT_THAT(refusalOf(request), HasSubstr("the limit on workloads is 768 MiB"));

  request = small;
  v1::Hint *hint = request.add_tries();
  for (int depth = 0; depth < 17; ++depth)
    hint = hint->add_nodes()->mutable_tuple();
  EXPECT_THAT(refusalOf(request), HasSubstr("may nest 16 deep"));

  std::string many;
  for (int function = 0; function <= mostLoops / 16; ++function) {
    absl::StrAppend(&many, "void f", function, "(int *a, int n) {\n");
    for (int loop = 0; loop < 16; ++loop)
      many += "for (int i = 0; i < n; i++) a[i]++;\n";
    many += "}\n";
  }
  EXPECT_EQ(refusalOf(requestFor(many)), "there are 4112 loops to tune, and the limit is 4096");
}

TEST_F(Library, AnOptionThatTheDaemonDoesNotKnowIsNotDroppedInSilence) {
  v1::TuneRequest request = quick();
  v1::CompileOptions::GetReflection()
      ->MutableUnknownFields(request.mutable_kernel()->mutable_options())
      ->AddVarint(999, 1);
  EXPECT_THAT(refusalOf(request), HasSubstr("does not know; upgrade the daemon"));
}

} // namespace
} // namespace looptune
