// looptuned: serves looptune.v1 on a Unix socket that only its user can open.
#include "daemon/service/tuner_service.h"
#include "proto/home.h"
#include "proto/installation.h"

#include <CLI/CLI.hpp>
#include <grpcpp/server_builder.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <thread>

namespace looptune {
namespace {

/// The descriptor stays open, and the lock held, until the process ends.
bool takeLock(const Home &home) {
  const int lock = open(home.lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock < 0)
    throw std::runtime_error("cannot open " + home.lock.string() + ": " + std::strerror(errno));
  return flock(lock, LOCK_EX | LOCK_NB) == 0;
}

sigset_t blockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

int serve(double idleSeconds) {
  constexpr std::size_t logBytes = std::size_t{4} << 20;
  constexpr int largestRequest = 1 << 30;
  umask(S_IRWXG | S_IRWXO);
  const sigset_t stopSignals = blockStopSignals();
  const Home home = Home::locate();
  home.create();
  if (!takeLock(home)) {
    std::cerr << "looptuned: another daemon holds " << home.lock.string() << "\n";
    return alreadyRunningStatus;
  }
  spdlog::set_default_logger(spdlog::rotating_logger_mt("looptuned", home.log.string(), logBytes, 1));
  spdlog::flush_on(spdlog::level::info);

  Store store(home.database);
  TunerService service(store, siblingExecutable("looptune-worker"));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(socketAddress(home.socket), grpc::InsecureServerCredentials());
  builder.SetMaxReceiveMessageSize(largestRequest);
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server)
    throw std::runtime_error("cannot listen on " + home.socket.string());
  spdlog::info("looptuned {} listens on {}", LOOPTUNE_VERSION, home.socket.string());

  std::thread signals([&] {
    int number = 0;
    sigwait(&stopSignals, &number);
    service.requestStop();
  });
  service.waitUntilDone(idleSeconds);
  pthread_kill(signals.native_handle(), SIGINT);
  signals.join();
  // Long enough for replies on their way. Jobs that still run are cancelled, and store their trials.
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  spdlog::info("stopped");
  return 0;
}

} // namespace
} // namespace looptune

int main(int argc, char **argv) try {
  CLI::App app("The looptune daemon. `looptune` starts it when needed. LOOPTUNE_HOME moves its files.");
  double idleSeconds = 600;
  app.add_option("--idle", idleSeconds, "Exit after this many seconds without a job; 0 never does")
      ->envname("LOOPTUNE_IDLE_SECONDS")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.set_version_flag("--version", LOOPTUNE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return looptune::serve(idleSeconds);
} catch (const std::exception &error) {
  std::cerr << "looptuned: " << error.what() << "\n";
  return 1;
}
