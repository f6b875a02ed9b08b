#include "daemon/service/tuner_service.h"

#include "daemon/service/worker_runner.h"
#include "proto/failure.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <unistd.h>

namespace looptune {

grpc::Status TunerService::runJob(const std::function<void()> &job) {
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_)
      return {grpc::StatusCode::UNAVAILABLE, "the daemon is stopping"};
    ++running_;
  }
  const absl::Cleanup finish = [&] {
    const std::scoped_lock lock(mutex_);
    --running_;
    idle_ = {};
    changed_.notify_all();
  };
  try {
    job();
    return grpc::Status::OK;
  } catch (const Cancelled &) {
    spdlog::info("a job was cancelled");
    return grpc::Status::CANCELLED;
  } catch (const std::exception &error) {
    const auto *failure = dynamic_cast<const Failure *>(&error);
    const bool clientsFault = failure && failure->code() != v1::Error::INTERNAL;
    spdlog::log(clientsFault ? spdlog::level::info : spdlog::level::err, "{}", error.what());
    // The message travels in a header, which gRPC caps at 8 KiB once escaped.
    constexpr std::size_t longestMessage = 2500;
    return {clientsFault ? grpc::StatusCode::INVALID_ARGUMENT : grpc::StatusCode::INTERNAL,
            std::string(error.what()).substr(0, longestMessage)};
  }
}

grpc::Status TunerService::Tune(grpc::ServerContext *context, const v1::TuneRequest *request,
                                grpc::ServerWriter<v1::TuneEvent> *events) {
  return runJob([&] {
    v1::TuneEvent event;
    const auto onProgress = [&](const v1::Progress &progress) {
      *event.mutable_progress() = progress;
      events->Write(event);
    };
    v1::Answer answer = jobs_.tune(*request, {[&] { return context->IsCancelled(); }, onProgress});
    *event.mutable_answer() = std::move(answer);
    events->Write(event);
  });
}

grpc::Status TunerService::Explain(grpc::ServerContext *context, const v1::ExplainRequest *request,
                                   v1::Answer *answer) {
  return runJob(
      [&] { *answer = jobs_.explain(request->kernel(), {[&] { return context->IsCancelled(); }}); });
}

grpc::Status TunerService::GetStatus(grpc::ServerContext * /*context*/,
                                     const v1::GetStatusRequest * /*request*/, v1::DaemonStatus *status) {
  status->set_version(LOOPTUNE_VERSION);
  status->set_pid(getpid());
  status->set_uptime_seconds(uptime_.seconds());
  status->set_database(store_.file().string());
  try {
    status->set_stored_answers(store_.countSettled());
  } catch (const std::runtime_error &error) {
    spdlog::error("{}", error.what());
  }
  const std::scoped_lock lock(mutex_);
  status->set_jobs(running_);
  return grpc::Status::OK;
}

grpc::Status TunerService::Shutdown(grpc::ServerContext * /*context*/,
                                    const v1::ShutdownRequest * /*request*/,
                                    v1::ShutdownResponse * /*response*/) {
  requestStop();
  return grpc::Status::OK;
}

void TunerService::requestStop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void TunerService::waitUntilDone(double idleSeconds) {
  constexpr double longestWait = 3600;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const double left = idleSeconds > 0 && running_ == 0 ? idleSeconds - idle_.seconds() : longestWait;
    if (left <= 0)
      stopping_ = true;
    else
      changed_.wait_for(lock, std::chrono::duration<double>(std::min(left, longestWait)));
  }
}

} // namespace looptune
