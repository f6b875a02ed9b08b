#pragma once

#include "looptune/client.h"
#include "looptune/v1/service.grpc.pb.h"
#include "proto/home.h"

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <mutex>

namespace looptune {

constexpr const char *retryPayload = "looptune/retry-milliseconds";

/// The channel to one daemon, and what every call on it has in common.
class Client::Connection {
public:
  /// Clears `repeatable` once the daemon may have acted on the call.
  using Rpc = std::function<grpc::Status(const std::shared_ptr<grpc::Channel> &, grpc::ClientContext &,
                                         bool &repeatable)>;

  /// Throws std::runtime_error.
  explicit Connection(Options options);

  /// Must be the first call, and made from one thread.
  absl::Status greet();
  absl::Status call(const CallOptions &options, const Rpc &rpc);
  /// With the time limit of a short call.
  [[nodiscard]] CallOptions briefly() const;

  absl::StatusOr<v1::DaemonStatus> status(bool brief);
  absl::Status stopDaemon(bool onlyIfIdle);

  [[nodiscard]] const std::string &address() const { return address_; }
  [[nodiscard]] bool isRemote() const { return remote_; }
  [[nodiscard]] const v1::DaemonStatus &daemon() const { return daemon_; }
  [[nodiscard]] bool daemonIsOlder() const;

private:
  absl::Status open();
  [[nodiscard]] absl::Status translate(const grpc::Status &status, const grpc::ClientContext &context) const;
  [[nodiscard]] bool daemonIsGone() const;

  Options options_;
  /// For the user's own daemon.
  std::optional<Home> home_;
  std::string address_;
  bool remote_ = false;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  v1::DaemonStatus daemon_;

  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
};

} // namespace looptune
