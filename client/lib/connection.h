#pragma once

#include "looptune/client.h"
#include "looptune/v1/service.grpc.pb.h"
#include "support/home.h"

#include <absl/status/status.h>
#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <mutex>

namespace looptune {

constexpr const char *retryPayload = "looptune/retry-milliseconds";

/// The channel to one daemon, and what every call on it has in common.
class Client::Connection {
public:
  /// Makes one call. It must clear `repeatable` once the daemon may have acted on the call.
  using Rpc = std::function<grpc::Status(const std::shared_ptr<grpc::Channel> &, grpc::ClientContext &,
                                         bool &repeatable)>;

  /// Throws std::runtime_error.
  explicit Connection(Options options);

  /// Connects and fetches the daemon's status. It must be the first call, and be made from one thread.
  absl::Status greet();
  absl::Status call(const CallOptions &options, const Rpc &rpc);
  /// The options for a call that should return at once, with a short deadline.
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
  /// Set only if the daemon is the user's own.
  std::optional<Home> home_;
  std::string address_;
  bool remote_ = false;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  v1::DaemonStatus daemon_;

  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
};

/// Returns OK if something accepts connections on the socket, and otherwise says why not.
absl::Status probe(const std::string &socket);

/// Returns once the home's daemon listens, having started it if need be. Safe when several callers race.
/// Throws std::runtime_error if the executable cannot be run.
absl::Status ensureDaemon(const Home &home, const std::string &executable);

} // namespace looptune
