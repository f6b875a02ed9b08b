#include "looptune/client.h"

#include "client/lib/launcher.h"
#include "looptune/v1/service.grpc.pb.h"
#include "proto/deadline.h"

#include <absl/strings/strip.h>
#include <grpcpp/create_channel.h>

#include <fcntl.h>
#include <mutex>
#include <optional>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace looptune {

class Client::Connection {
public:
  explicit Connection(Options options) : options_(std::move(options)) {
    if (const char *named = std::getenv("LOOPTUNE_SERVER"); named && options_.server.empty())
      options_.server = named;
    if (options_.server.empty()) {
      home_ = Home::locate();
      socket_ = home_->socket;
    } else {
      socket_ = std::filesystem::absolute(std::string(absl::StripPrefix(options_.server, "unix:")))
                    .lexically_normal();
    }
  }

  /// A new channel each time, since an old one would back off before it tried a new daemon.
  absl::Status open() {
    absl::Status reached = probe(socket_);
    if (!reached.ok() && home_ && options_.start) {
      home_->create();
      reached = ensureDaemon(*home_, options_.daemonExecutable);
    }
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    const std::scoped_lock lock(mutex_);
    if (reached.ok())
      channel_ =
          grpc::CreateCustomChannel(socketAddress(socket_), grpc::InsecureChannelCredentials(), arguments);
    return reached;
  }

  /// The daemon may exit for idleness just as a call comes. So one that has not `begun` is made once more.
  absl::Status
  call(const std::function<grpc::Status(v1::Tuner::Stub &, grpc::ClientContext &, bool &begun)> &rpc) {
    using namespace std::chrono_literals;
    for (int attempt = 0;; ++attempt) {
      std::unique_lock lock(mutex_);
      v1::Tuner::Stub stub(channel_);
      lock.unlock();
      grpc::ClientContext context;
      bool begun = false;
      const grpc::Status status = rpc(stub, context, begun);
      if (status.error_code() != grpc::StatusCode::UNAVAILABLE)
        return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
      if (begun || attempt > 0 || !options_.start)
        return absl::UnavailableError("lost the daemon on " + socket_ + ": " + status.error_message());
      std::this_thread::sleep_for(150ms);
      if (absl::Status reopened = open(); !reopened.ok())
        return reopened;
    }
  }

  /// A daemon closes its socket before it has stored its last trials, and lets go of its lock after.
  [[nodiscard]] bool daemonIsGone() const {
    if (!home_)
      return !probe(socket_).ok();
    const int lock = ::open(home_->lock.c_str(), O_RDONLY | O_CLOEXEC);
    const bool free = lock < 0 || flock(lock, LOCK_SH | LOCK_NB) == 0;
    close(lock);
    return free;
  }

  [[nodiscard]] const std::string &socket() const { return socket_; }

private:
  Options options_;
  std::optional<Home> home_;
  std::string socket_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
};

namespace {

void limitWait(grpc::ClientContext &context) {
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(10));
}

template <typename T>
absl::StatusOr<T> resultOf(const absl::Status &status, T value) {
  if (!status.ok())
    return status;
  return value;
}

} // namespace

absl::StatusOr<Client> Client::connect(Options options) try {
  auto connection = std::make_shared<Connection>(std::move(options));
  const absl::Status opened = connection->open();
  return resultOf(opened, Client(std::move(connection)));
} catch (const std::runtime_error &error) {
  return absl::UnavailableError(error.what());
}

absl::StatusOr<v1::Answer> Client::tune(const v1::TuneRequest &request,
                                        const std::function<void(const v1::Progress &)> &onProgress,
                                        const std::stop_token &stop) const {
  v1::Answer answer;
  const absl::Status status = connection_->call([&](auto &stub, grpc::ClientContext &context, bool &begun) {
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const auto events = stub.Tune(&context, request);
    for (v1::TuneEvent event; events->Read(&event); begun = true) {
      if (event.has_answer())
        answer = std::move(*event.mutable_answer());
      else if (event.has_progress() && onProgress)
        onProgress(event.progress());
    }
    return events->Finish();
  });
  return resultOf(status, std::move(answer));
}

absl::StatusOr<v1::Answer> Client::explain(const v1::Kernel &kernel) const {
  v1::ExplainRequest request;
  *request.mutable_kernel() = kernel;
  v1::Answer answer;
  const absl::Status status = connection_->call([&](auto &stub, grpc::ClientContext &context, bool &) {
    return stub.Explain(&context, request, &answer);
  });
  return resultOf(status, std::move(answer));
}

absl::StatusOr<v1::DaemonStatus> Client::status() const {
  v1::DaemonStatus reply;
  const absl::Status status = connection_->call([&](auto &stub, grpc::ClientContext &context, bool &) {
    limitWait(context);
    return stub.GetStatus(&context, {}, &reply);
  });
  return resultOf(status, std::move(reply));
}

absl::Status Client::stopDaemon() const {
  using namespace std::chrono_literals;
  v1::ShutdownResponse reply;
  absl::Status asked = connection_->call([&](auto &stub, grpc::ClientContext &context, bool &begun) {
    begun = true;
    limitWait(context);
    return stub.Shutdown(&context, {}, &reply);
  });
  if (!asked.ok() && !absl::IsUnavailable(asked))
    return asked;
  for (const Deadline deadline(10); !connection_->daemonIsGone(); std::this_thread::sleep_for(5ms))
    if (deadline.passed())
      return absl::DeadlineExceededError("the daemon was told to stop, and is still running");
  return absl::OkStatus();
}

const std::string &Client::socket() const {
  return connection_->socket();
}

} // namespace looptune
