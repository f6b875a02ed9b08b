#include "client/lib/connection.h"

#include "support/connection.h"
#include "support/deadline.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace looptune {
namespace {

using namespace std::chrono_literals;

void fillFromEnvironment(std::string &option, const char *name) {
  if (const char *value = std::getenv(name); value && option.empty())
    option = value;
}

} // namespace

Client::Connection::Connection(Options options)
    : options_(std::move(options)), credentials_(grpc::InsecureChannelCredentials()) {
  fillFromEnvironment(options_.server, "LOOPTUNE_SERVER");
  fillFromEnvironment(options_.tls, "LOOPTUNE_TLS");
  fillFromEnvironment(options_.name, "LOOPTUNE_CLIENT");
  if (options_.name.empty())
    options_.name = absl::StrCat("pid ", getpid());
  // The name goes into a gRPC header, which takes only printable ASCII.
  std::ranges::replace_if(options_.name, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');

  remote_ = isHostAndPort(options_.server);
  if (remote_) {
    address_ = options_.server;
    const TlsFiles files =
        TlsFiles::read(options_.tls.empty() ? defaultTlsFolder() : std::filesystem::path(options_.tls));
    credentials_ = grpc::SslCredentials({files.authority, files.key, files.certificate});
  } else if (options_.server.empty()) {
    address_ = home_.emplace(Home::locate()).socket;
  } else {
    address_ = std::filesystem::absolute(std::string(absl::StripPrefix(options_.server, "unix:")))
                   .lexically_normal();
  }
}

/// Makes a new channel each time, since an old one would back off before it tried a new daemon.
absl::Status Client::Connection::open() try {
  absl::Status reached = remote_ ? absl::OkStatus() : probe(address_);
  if (!reached.ok() && home_ && options_.start) {
    home_->create();
    reached = ensureDaemon(*home_, options_.daemonExecutable);
  }
  if (!reached.ok())
    return reached;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_DNS_ENABLE_SRV_QUERIES, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, pingMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const std::scoped_lock lock(mutex_);
  channel_ = grpc::CreateCustomChannel(remote_ ? "dns:///" + address_ : socketAddress(address_), credentials_,
                                       arguments);
  return reached;
} catch (const std::runtime_error &error) {
  return absl::UnavailableError(error.what());
}

absl::Status Client::Connection::greet() {
  for (bool first = true;; first = false) {
    if (absl::Status opened = open(); !opened.ok())
      return opened;
    absl::StatusOr<v1::DaemonStatus> present = status(true);
    if (!present.ok())
      return present.status();
    daemon_ = std::move(*present);
    // The user's own daemon is replaced if it is outdated and idle, unless it serves a team over TCP.
    if (!first || !home_ || !options_.start || !daemonIsOlder() || !daemon_.tcp_address().empty() ||
        !stopDaemon(true).ok())
      return absl::OkStatus();
  }
}

bool Client::Connection::daemonIsOlder() const {
  return daemon_.replaced() || strverscmp(daemon_.version().c_str(), LOOPTUNE_VERSION) < 0;
}

CallOptions Client::Connection::briefly() const {
  return {.deadline = std::chrono::system_clock::now() + options_.timeout};
}

absl::Status Client::Connection::translate(const grpc::Status &status,
                                           const grpc::ClientContext &context) const {
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED)
    return absl::UnimplementedError(absl::StrCat("the daemon on ", address_, " is looptuned ",
                                                 daemon_.version(),
                                                 ", which cannot do this; upgrade it to " LOOPTUNE_VERSION));
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE && daemon_.version().empty() && remote_)
    return absl::UnavailableError(absl::StrCat(
        "cannot reach a daemon on ", address_, " (", status.error_message(),
        "); if it runs, see that its certificate has that name, and that one authority signed it and yours"));
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE)
    return absl::UnavailableError("lost the daemon on " + address_ + ": " + status.error_message());
  absl::Status translated(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  const auto &trailers = context.GetServerTrailingMetadata();
  if (const auto hint = trailers.find(retryTrailer); hint != trailers.end())
    translated.SetPayload(retryPayload,
                          absl::Cord(absl::string_view(hint->second.data(), hint->second.size())));
  return translated;
}

absl::Status Client::Connection::call(const CallOptions &options, const Rpc &rpc) {
  for (bool first = true;; first = false) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<grpc::Channel> channel = channel_;
    lock.unlock();
    grpc::ClientContext context;
    context.AddMetadata(clientHeader, options_.name);
    if (options.deadline)
      context.set_deadline(*options.deadline);
    const std::stop_callback cancel(options.stop, [&] { context.TryCancel(); });
    bool repeatable = true;
    const grpc::Status status = rpc(channel, context, repeatable);
    // The daemon may exit for idleness, or be restarted, just as a call comes.
    if (status.error_code() != grpc::StatusCode::UNAVAILABLE || !repeatable || !first)
      return translate(status, context);
    std::this_thread::sleep_for(350ms);
    if (absl::Status reopened = open(); !reopened.ok())
      return reopened;
  }
}

absl::StatusOr<v1::DaemonStatus> Client::Connection::status(bool brief) {
  v1::GetStatusRequest request;
  request.set_brief(brief);
  v1::DaemonStatus reply;
  const absl::Status status = call(briefly(), [&](const auto &channel, auto &context, bool &) {
    return v1::Tuner::Stub(channel).GetStatus(&context, request, &reply);
  });
  return status.ok() ? absl::StatusOr<v1::DaemonStatus>(std::move(reply)) : status;
}

/// Tests the daemon's lock if it can, since a daemon closes its socket before it stores its last trials.
bool Client::Connection::daemonIsGone() const {
  if (!home_)
    return !probe(address_).ok();
  const Descriptor lock(::open(home_->lock.c_str(), O_RDONLY | O_CLOEXEC));
  const bool free = lock.get() < 0 || flock(lock.get(), LOCK_SH | LOCK_NB) == 0;
  // Another client may have started the next one already.
  return free || kill(daemon_.pid(), 0) != 0;
}

absl::Status Client::Connection::stopDaemon(bool onlyIfIdle) {
  v1::ShutdownRequest request;
  request.set_only_if_idle(onlyIfIdle);
  v1::ShutdownResponse reply;
  absl::Status asked = call(briefly(), [&](const auto &channel, auto &context, bool &repeatable) {
    repeatable = false;
    return v1::Tuner::Stub(channel).Shutdown(&context, request, &reply);
  });
  if (!asked.ok() && (remote_ || !absl::IsUnavailable(asked)))
    return asked;
  for (const Deadline deadline(20); !daemonIsGone(); std::this_thread::sleep_for(5ms))
    if (deadline.passed())
      return absl::DeadlineExceededError("the daemon was told to stop, and is still running");
  return absl::OkStatus();
}

} // namespace looptune
