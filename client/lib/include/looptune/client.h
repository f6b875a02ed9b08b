// The client library. See docs/client-library.md.
#pragma once

#include "looptune/v1/store.pb.h"

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

namespace looptune {

/// For a call that may take long.
struct CallOptions {
  std::function<void(const v1::Progress &)> onProgress;
  /// Either ends the call, and with it the job, unless that is detached or another call shares it.
  std::stop_token stop;
  std::optional<std::chrono::system_clock::time_point> deadline;
};

/// A request that is answered while the caller goes on. Thread-safe. It is cancelled when the handle goes.
class PendingAnswer {
public:
  PendingAnswer(PendingAnswer &&other) noexcept;
  PendingAnswer &operator=(PendingAnswer &&other) noexcept;
  ~PendingAnswer();

  /// The latest.
  [[nodiscard]] v1::Progress progress() const;
  [[nodiscard]] bool ready() const;
  void cancel() const;
  [[nodiscard]] absl::StatusOr<v1::Answer> wait() const;

private:
  friend class Client;
  struct State;

  explicit PendingAnswer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A connection to looptuned. Thread-safe and cheap to copy; nothing here throws. The codes of its errors are
/// those of service.proto. A call that finds the daemon gone is made once more, if the daemon cannot have
/// acted on it or if it changes nothing.
class Client {
public:
  struct Options {
    /// A socket's path, with or without `unix:`, or HOST:PORT. Empty: LOOPTUNE_SERVER, or else the user's own
    /// daemon.
    std::string server;
    /// Start the user's own daemon if it is not running, and replace it if it is idle and out of date.
    bool start = true;
    /// Empty: the looptuned of this installation, or else the one on the PATH.
    std::string daemonExecutable;
    /// For HOST:PORT, the folder of ca.pem, cert.pem and key.pem. Empty: LOOPTUNE_TLS, or else
    /// ~/.config/looptune/tls.
    std::string tls;
    /// Clients of a socket take turns by this name. Empty: LOOPTUNE_CLIENT, or else the process's number.
    std::string name;
    /// For the calls that take no CallOptions.
    std::chrono::milliseconds timeout = std::chrono::seconds(30);
  };

  static absl::StatusOr<Client> connect(Options options);

  /// Blocks until the answer comes.
  [[nodiscard]] absl::StatusOr<v1::Answer> tune(const v1::TuneRequest &request,
                                                const CallOptions &call = {}) const;
  /// `call.onProgress` is called on another thread.
  [[nodiscard]] PendingAnswer start(v1::TuneRequest request, CallOptions call = {}) const;
  [[nodiscard]] absl::StatusOr<v1::Answer> explain(const v1::Kernel &kernel,
                                                   const CallOptions &call = {}) const;
  /// The same, with each nest's best plans in LoopModel.plans.
  [[nodiscard]] absl::StatusOr<v1::Answer> explainPlans(const v1::Kernel &kernel,
                                                        const CallOptions &call = {}) const;
  /// The same, with any of the request's options.
  [[nodiscard]] absl::StatusOr<v1::Answer> explainAsAsked(const v1::ExplainRequest &request,
                                                          const CallOptions &call = {}) const;

  /// Returns the id of a job that goes on without this client.
  [[nodiscard]] absl::StatusOr<std::string> detach(v1::TuneRequest request,
                                                   const CallOptions &call = {}) const;
  [[nodiscard]] absl::StatusOr<v1::Answer> wait(const std::string &job, const CallOptions &call = {}) const;
  [[nodiscard]] absl::StatusOr<v1::Job> cancel(const std::string &job) const;
  [[nodiscard]] absl::StatusOr<v1::JobList> jobs() const;

  /// What `tune` would answer, if it needs no search; else kNotFound.
  [[nodiscard]] absl::StatusOr<v1::Answer> lookUp(v1::TuneRequest request,
                                                  const CallOptions &call = {}) const;
  /// By a FunctionReport's key. `whole` adds trials and samples.
  [[nodiscard]] absl::StatusOr<v1::StoredAnswer> lookUp(const std::string &key, bool whole = false) const;
  /// Goes through all the pages, for as long as `visit` returns true.
  [[nodiscard]] absl::Status list(v1::ListRequest request,
                                  const std::function<bool(const v1::StoredAnswer &)> &visit) const;
  [[nodiscard]] absl::StatusOr<v1::Changes> merge(const v1::StoredAnswers &answers,
                                                  const CallOptions &call = {}) const;
  [[nodiscard]] absl::StatusOr<v1::Changes> prune(std::chrono::duration<double> olderThan,
                                                  const CallOptions &call = {}) const;

  [[nodiscard]] absl::StatusOr<v1::DaemonStatus> status() const;
  /// Cancels the daemon's jobs, and returns when it has exited.
  [[nodiscard]] absl::Status stopDaemon() const;

  /// The socket's path, or HOST:PORT.
  [[nodiscard]] const std::string &address() const;
  [[nodiscard]] bool isRemote() const;
  /// The daemon's status when the connection was made, without `stored_answers`.
  [[nodiscard]] const v1::DaemonStatus &daemon() const;
  /// Whether the daemon is of an earlier release than this library, or its files have been replaced.
  [[nodiscard]] bool daemonIsOlder() const;

  /// For kResourceExhausted: how long the daemon suggests to wait.
  static std::optional<std::chrono::milliseconds> retryAfter(const absl::Status &status);

  class Connection;

private:
  explicit Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  std::shared_ptr<Connection> connection_;
};

} // namespace looptune
