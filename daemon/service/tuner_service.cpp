#include "daemon/service/calls.h"
#include "daemon/service/request.h"
#include "daemon/service/services.h"
#include "proto/failure.h"
#include "support/limits.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <csignal>
#include <future>
#include <thread>

namespace looptune {
namespace {

template <typename Stream>
Jobs::Subscriber subscriberOn(grpc::ServerContext &context, Stream &stream) {
  return {[&] { return context.IsCancelled(); }, [&](const v1::TuneEvent &event) { stream.Write(event); }};
}

/// An upload that stalls is cancelled, since it holds memory that others need.
v1::TuneRequest receive(grpc::ServerContext &context,
                        grpc::ServerReaderWriter<v1::TuneEvent, v1::Chunk> &stream,
                        const std::function<void(std::uint64_t)> &reserve) {
  constexpr double graceSeconds = 30;
  constexpr double slowestBytesPerSecond = 100e3;
  std::atomic<std::uint64_t> received = 0;
  std::promise<void> ended;
  const std::jthread watchdog([&, end = ended.get_future(), stopwatch = Stopwatch()] {
    while (end.wait_for(std::chrono::seconds(1)) != std::future_status::ready)
      if (stopwatch.seconds() > graceSeconds + (static_cast<double>(received) / slowestBytesPerSecond))
        context.TryCancel();
  });
  const absl::Cleanup dismiss = [&] { ended.set_value(); };

  v1::Chunk chunk;
  stream.Read(&chunk);
  const std::uint64_t total = chunk.total_bytes();
  requireSize("a request", total, mostRequestBytes);
  reserve(total);
  std::string bytes;
  bytes.reserve(total);
  do {
    requireUnderstood(chunk);
    received = (bytes += chunk.data()).size();
  } while (bytes.size() < total && stream.Read(&chunk));
  if (bytes.size() != total)
    throw Failure(v1::Error::BAD_REQUEST,
                  absl::StrCat("the chunks have ", bytes.size(), " bytes, and not ", total));
  v1::TuneRequest request;
  if (!request.ParseFromString(bytes))
    throw Failure(v1::Error::BAD_REQUEST, "the chunks are not a TuneRequest");
  return request;
}

} // namespace

TunerService::TunerService(Store &store, unsigned queueBound, Workers &workers)
    : store_(store), workers_(workers), queue_(queueBound), handler_(store, queue_, workers),
      jobs_([this](const Task &task) { return handler_.tune(task); }) {}

std::shared_ptr<void> TunerService::hold(std::uint64_t bytes) {
  constexpr std::uint64_t mostHeld = 2 * mostRequestBytes;
  constexpr double retrySeconds = 10;
  const std::uint64_t total = heldBytes_ += bytes;
  std::shared_ptr<void> held(nullptr, [this, bytes](void *) {
    heldBytes_ -= bytes;
    noteUse();
  });
  if (total > mostHeld)
    throw Rejection(absl::StatusCode::kResourceExhausted,
                    absl::StrCat("the daemon holds at most ", mostHeld / mebibyte,
                                 " MiB of requests; try again in ", retrySeconds, " s"),
                    retrySeconds);
  return held;
}

void TunerService::submit(v1::TuneRequest request, const Caller &caller, const Jobs::Subscriber &subscriber,
                          std::shared_ptr<void> held) {
  validate(request);
  jobs_.submit(std::move(request), caller, subscriber, std::move(held));
}

grpc::Status TunerService::Tune(grpc::ServerContext *context, const v1::TuneRequest *request,
                                grpc::ServerWriter<v1::TuneEvent> *events) {
  return serveCall(*context, *request, [&](const Caller &caller) {
    submit(*request, caller, subscriberOn(*context, *events), hold(request->ByteSizeLong()));
  });
}

grpc::Status TunerService::TuneInChunks(grpc::ServerContext *context,
                                        grpc::ServerReaderWriter<v1::TuneEvent, v1::Chunk> *stream) {
  return serveCall(*context, v1::Chunk::default_instance(), [&](const Caller &caller) {
    std::shared_ptr<void> held;
    v1::TuneRequest request = receive(*context, *stream, [&](std::uint64_t bytes) { held = hold(bytes); });
    requireUnderstood(request);
    submit(std::move(request), caller, subscriberOn(*context, *stream), std::move(held));
  });
}

grpc::Status TunerService::Explain(grpc::ServerContext *context, const v1::ExplainRequest *request,
                                   v1::Answer *answer) {
  return serveCall(*context, *request, [&](const Caller &) {
    const std::shared_ptr<void> held = hold(request->ByteSizeLong());
    if (jobs_.closed())
      throw Rejection(absl::StatusCode::kUnavailable, "the daemon is stopping");
    validate(*request);
    *answer = handler_.explain(*request, [&] { return context->IsCancelled(); });
  });
}

grpc::Status TunerService::Wait(grpc::ServerContext *context, const v1::JobRequest *request,
                                grpc::ServerWriter<v1::TuneEvent> *events) {
  noteUse();
  return serveCall(*context, *request, [&](const Caller &caller) {
    jobs_.wait(request->id(), caller, subscriberOn(*context, *events));
  });
}

grpc::Status TunerService::Cancel(grpc::ServerContext *context, const v1::JobRequest *request, v1::Job *job) {
  return serveCall(*context, *request,
                   [&](const Caller &caller) { *job = jobs_.cancel(request->id(), caller); });
}

grpc::Status TunerService::ListJobs(grpc::ServerContext *context, const v1::ListJobsRequest *request,
                                    v1::JobList *list) {
  return serveCall(*context, *request, [&](const Caller &) { *list = jobs_.list(); });
}

grpc::Status TunerService::GetStatus(grpc::ServerContext *context, const v1::GetStatusRequest *request,
                                     v1::DaemonStatus *status) {
  return serveCall(*context, *request, [&](const Caller &) {
    status->set_version(LOOPTUNE_VERSION);
    status->set_pid(getpid());
    status->set_uptime_seconds(uptime_.seconds());
    status->set_database(store_.file().string());
    try {
      status->set_stored_answers(request->brief() ? 0 : store_.countSettled());
    } catch (const std::runtime_error &error) {
      status->set_store_error(error.what());
    }
    status->set_jobs(jobs_.live());
    status->set_queued(queue_.waiting());
    status->set_queue_bound(queue_.bound());
    status->set_functions_asked(handler_.asked());
    status->set_store_hits(handler_.hits());
    const wire::Host host = workers_.host();
    *status->mutable_machine() = host.machine();
    *status->mutable_sandbox() = host.sandbox();
    status->set_draining(jobs_.closed());
    std::error_code ignored;
    status->set_replaced(
        std::filesystem::read_symlink("/proc/self/exe", ignored).native().ends_with(" (deleted)"));
    const std::scoped_lock lock(addressMutex_);
    status->set_tcp_address(tcpAddress_);
  });
}

grpc::Status TunerService::Shutdown(grpc::ServerContext *context, const v1::ShutdownRequest *request,
                                    v1::ShutdownResponse * /*response*/) {
  return serveCall(*context, *request, [&](const Caller &caller) {
    requireLocal(caller, "stopping the daemon");
    if (request->only_if_idle())
      jobs_.closeIfIdle();
    else
      jobs_.close();
    // The main thread waits for this signal, and shuts the server down.
    kill(getpid(), SIGINT);
  });
}

void TunerService::setTcpAddress(const std::string &address) {
  const std::scoped_lock lock(addressMutex_);
  tcpAddress_ = address;
}

void TunerService::noteUse() {
  lastUse_ = uptime_.seconds();
}

double TunerService::idleSeconds() {
  return heldBytes_ > 0 ? 0 : std::min(jobs_.idleSeconds(), uptime_.seconds() - lastUse_);
}

} // namespace looptune
