#include "daemon/service/server.h"

#include "daemon/service/log.h"
#include "daemon/service/services.h"
#include "looptune/v1/store.grpc.pb.h"
#include "support/connection.h"
#include "support/home.h"
#include "support/installation.h"
#include "support/limits.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <csignal>
#include <fcntl.h>
#include <iostream>
#include <malloc.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace looptune {
namespace {

/// The descriptor stays open, and the lock held, until the process ends.
bool takeLock(const Home &home) {
  const int lock = open(home.lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock < 0)
    throw std::runtime_error("cannot open " + home.lock.string() + ": " + std::strerror(errno));
  return flock(lock, LOCK_EX | LOCK_NB) == 0;
}

class StopSignals {
public:
  /// Blocks SIGINT and SIGTERM. This must happen before any thread is started.
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// The signal that came within a tenth of a second, or 0.
  [[nodiscard]] int next() const {
    const timespec patience{.tv_nsec = 100'000'000};
    return std::max(sigtimedwait(&signals_, nullptr, &patience), 0);
  }

private:
  sigset_t signals_{};
};

std::shared_ptr<grpc::ServerCredentials> mutualTls(const TlsFiles &files) {
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = files.authority;
  options.pem_key_cert_pairs.push_back({files.key, files.certificate});
  return grpc::SslServerCredentials(options);
}

std::unique_ptr<grpc::Server> listen(const ServerOptions &options, const Home &home, TunerService &tuner,
                                     grpc::Service &store) {
  // Each call that is under way has a thread.
  const int mostThreads = static_cast<int>(448 + options.queueBound);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  if (!options.listen.empty())
    builder.AddListeningPort(options.listen, mutualTls(TlsFiles::read(options.tls)), &port);
  builder.AddListeningPort(socketAddress(home.socket), grpc::InsecureServerCredentials());
  builder.SetMaxReceiveMessageSize(static_cast<int>(mostMessageBytes));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(mostThreads));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, pingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, pingMilliseconds / 2);
  builder.RegisterService(&tuner).RegisterService(&store);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server)
    throw std::runtime_error("cannot listen on " +
                             (options.listen.empty() || port != 0 ? home.socket.string() : options.listen));
  for (const char *name : {v1::Tuner::service_full_name(), v1::Store::service_full_name()})
    server->GetHealthCheckService()->SetServingStatus(name, true);

  const std::string address =
      port == 0 ? "" : options.listen.substr(0, options.listen.rfind(':') + 1) + std::to_string(port);
  tuner.setTcpAddress(address);
  logEvent("listening", {{"version", LOOPTUNE_VERSION}, {"socket", home.socket.string()}, {"tcp", address}});
  return server;
}

} // namespace

int serve(const ServerOptions &options) {
  umask(S_IRWXG | S_IRWXO);
  // A write that fails must give an error, and not end the daemon.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  // With an arena for each of many threads, freed memory would stay with the process.
  mallopt(M_ARENA_MAX, 2);
  const StopSignals signals;
  const Home home = Home::locate();
  home.create();
  if (!takeLock(home)) {
    // When clients race to start a daemon, standard error is the winner's log, which this must not clutter.
    if (struct stat errors{}; fstat(STDERR_FILENO, &errors) != 0 || !S_ISREG(errors.st_mode))
      std::cerr << "looptuned: another daemon holds " << home.lock.string() << "\n";
    return alreadyRunningStatus;
  }
  openLog(options.log.empty() ? home.log.string() : options.log);

  Workers workers(siblingExecutable("looptune-worker"));
  workers.start();
  if (const std::string problem = workers.host().sandbox().problem(); !problem.empty()) {
    if (!options.listen.empty())
      throw std::runtime_error("it serves TCP only with a sandbox: " + problem);
    logError("no sandbox", {{"reason", problem}});
  }

  Store store = Store::open(home.database);
  TunerService tuner(store, options.queueBound, workers);
  const std::unique_ptr<grpc::Service> stored = makeStoreService(store, [&] { tuner.noteUse(); });
  const std::unique_ptr<grpc::Server> server = listen(options, home, tuner, *stored);

  int signal = 0;
  while (signal == 0 && (options.idleSeconds == 0 || tuner.idleSeconds() < options.idleSeconds))
    signal = signals.next();
  tuner.jobs().close();
  server->GetHealthCheckService()->Shutdown();
  // A job may have come in just as the daemon found itself idle.
  if (signal != SIGINT) {
    logEvent("draining", {{"jobs", tuner.jobs().live()}});
    for (const Deadline deadline(options.drainSeconds); tuner.jobs().live() > 0 && !deadline.passed();)
      if (signals.next() != 0)
        break;
  }
  tuner.jobs().cancelAll();
  // The grace period lets replies that are on their way arrive.
  server->Shutdown(std::chrono::system_clock::now() +
                   std::chrono::milliseconds(signal == SIGTERM ? 2000 : 100));
  logEvent("stopped");
  return 0;
}

} // namespace looptune
