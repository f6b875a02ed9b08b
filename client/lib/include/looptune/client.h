#pragma once

#include "looptune/v1/service.pb.h"

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <stop_token>

namespace looptune {

/// A connection to looptuned. Thread-safe. kUnavailable means that no daemon could be reached, and
/// kInvalidArgument that it refused the request.
class Client {
public:
  struct Options {
    /// A socket's path, with or without `unix:`. Empty: LOOPTUNE_SERVER, or else the user's own daemon.
    std::string server;
    /// Start the user's own daemon if it is not running.
    bool start = true;
    /// Empty: the looptuned beside the running executable, or else the one on the PATH.
    std::string daemonExecutable;
  };

  static absl::StatusOr<Client> connect(Options options);

  /// Blocks until the answer comes. A stop request cancels the job.
  [[nodiscard]] absl::StatusOr<v1::Answer>
  tune(const v1::TuneRequest &request, const std::function<void(const v1::Progress &)> &onProgress = {},
       const std::stop_token &stop = {}) const;
  [[nodiscard]] absl::StatusOr<v1::Answer> explain(const v1::Kernel &kernel) const;
  [[nodiscard]] absl::StatusOr<v1::DaemonStatus> status() const;
  /// Cancels the daemon's jobs, and returns when it has exited.
  [[nodiscard]] absl::Status stopDaemon() const;

  [[nodiscard]] const std::string &socket() const;

private:
  class Connection;

  explicit Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  std::shared_ptr<Connection> connection_;
};

} // namespace looptune
