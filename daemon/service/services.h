#pragma once

#include "daemon/service/jobs.h"
#include "daemon/service/request_handler.h"
#include "looptune/v1/service.grpc.pb.h"

namespace looptune {

/// Implements the gRPC service looptune.v1.Tuner.
class TunerService final : public v1::Tuner::Service {
public:
  TunerService(Store &store, unsigned queueBound, Workers &workers);

  grpc::Status Tune(grpc::ServerContext *context, const v1::TuneRequest *request,
                    grpc::ServerWriter<v1::TuneEvent> *events) override;
  grpc::Status TuneInChunks(grpc::ServerContext *context,
                            grpc::ServerReaderWriter<v1::TuneEvent, v1::Chunk> *stream) override;
  grpc::Status Explain(grpc::ServerContext *context, const v1::ExplainRequest *request,
                       v1::Answer *answer) override;
  grpc::Status Wait(grpc::ServerContext *context, const v1::JobRequest *request,
                    grpc::ServerWriter<v1::TuneEvent> *events) override;
  grpc::Status Cancel(grpc::ServerContext *context, const v1::JobRequest *request, v1::Job *job) override;
  grpc::Status ListJobs(grpc::ServerContext *context, const v1::ListJobsRequest *request,
                        v1::JobList *list) override;
  grpc::Status GetStatus(grpc::ServerContext *context, const v1::GetStatusRequest *request,
                         v1::DaemonStatus *status) override;
  grpc::Status Shutdown(grpc::ServerContext *context, const v1::ShutdownRequest *request,
                        v1::ShutdownResponse *response) override;

  Jobs &jobs() { return jobs_; }
  void setTcpAddress(const std::string &address);
  /// Puts off an exit for idleness.
  void noteUse();
  [[nodiscard]] double idleSeconds();

private:
  /// Counts a request's bytes against the limit for all requests together, until the result is destroyed.
  std::shared_ptr<void> hold(std::uint64_t bytes);
  void submit(v1::TuneRequest request, const Caller &caller, const Jobs::Subscriber &subscriber,
              std::shared_ptr<void> held);

  Store &store_;
  Workers &workers_;
  const Stopwatch uptime_;
  std::atomic<std::uint64_t> heldBytes_ = 0;
  std::atomic<double> lastUse_ = 0;
  std::mutex addressMutex_;
  std::string tcpAddress_;

  Queue queue_;
  RequestHandler handler_;
  Jobs jobs_;
};

/// Makes the gRPC service looptune.v1.Store. `onUse` is called whenever an RPC uses the store.
std::unique_ptr<grpc::Service> makeStoreService(Store &store, std::function<void()> onUse);

} // namespace looptune
