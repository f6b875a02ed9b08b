#pragma once

#include "daemon/service/jobs.h"
#include "looptune/v1/service.grpc.pb.h"
#include "proto/deadline.h"

#include <condition_variable>

namespace looptune {

/// looptune.v1.Tuner.
class TunerService final : public v1::Tuner::Service {
public:
  TunerService(Store &store, std::filesystem::path worker) : store_(store), jobs_(store, std::move(worker)) {}

  grpc::Status Tune(grpc::ServerContext *context, const v1::TuneRequest *request,
                    grpc::ServerWriter<v1::TuneEvent> *events) override;
  grpc::Status Explain(grpc::ServerContext *context, const v1::ExplainRequest *request,
                       v1::Answer *answer) override;
  grpc::Status GetStatus(grpc::ServerContext *context, const v1::GetStatusRequest *request,
                         v1::DaemonStatus *status) override;
  grpc::Status Shutdown(grpc::ServerContext *context, const v1::ShutdownRequest *request,
                        v1::ShutdownResponse *response) override;

  void requestStop();
  /// Returns when a stop is requested, or when there has been no job for `idleSeconds` (0: never).
  void waitUntilDone(double idleSeconds);

private:
  grpc::Status runJob(const std::function<void()> &job);

  Store &store_;
  Jobs jobs_;
  Stopwatch uptime_;

  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned running_ = 0;
  Stopwatch idle_;
  bool stopping_ = false;
};

} // namespace looptune
