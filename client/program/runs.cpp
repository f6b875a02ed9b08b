#include "client/program/runs.h"

#include "client/cli/exit.h"
#include "client/cli/files.h"
#include "proto/deadline.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <future>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;

/// A stand-in is this old, so that if it is ever left behind, the next build replaces it.
constexpr std::time_t standInTime = 1;

fs::path asideOf(const fs::path &binary) {
  return binary.string() + ".looptune-original";
}

/// A twin of the stand-in, there for as long as it is. It alone shows that a binary is ours.
fs::path witnessOf(const fs::path &binary) {
  return binary.string() + ".looptune-copy";
}

bool isStandIn(const fs::path &binary) {
  struct stat now{};
  std::error_code ignored;
  // Writing over the stand-in changes a hard link to it too, but also its time.
  return stat(binary.c_str(), &now) == 0 && now.st_mtime == standInTime &&
         fs::exists(witnessOf(binary), ignored) &&
         (fs::equivalent(binary, witnessOf(binary), ignored) ||
          readFile(binary) == readFile(witnessOf(binary)));
}

std::atomic<int> caughtSignal = 0;

/// Holds back the signals that end a command, until the real binaries are in their places again.
class HeldSignals {
public:
  HeldSignals() {
    for (auto &[number, before] : handlers_)
      if (before = std::signal(number, [](int caught) { caughtSignal = caught; }); before == SIG_IGN)
        std::signal(number, SIG_IGN);
  }
  HeldSignals(const HeldSignals &) = delete;
  HeldSignals &operator=(const HeldSignals &) = delete;
  ~HeldSignals() {
    for (const auto &[number, before] : handlers_)
      std::signal(number, before);
    if (caughtSignal != 0)
      std::raise(caughtSignal);
  }

private:
  std::array<std::pair<int, sighandler_t>, 4> handlers_{
      {{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}, {SIGQUIT, {}}}};
};

void makeOldTwin(const fs::path &file, const fs::path &twin) {
  const std::array<timespec, 2> times{{{standInTime, 0}, {standInTime, 0}}};
  std::error_code error;
  fs::create_hard_link(file, twin, error);
  if (error)
    fs::copy_file(file, twin);
  utimensat(AT_FDCWD, twin.c_str(), times.data(), 0);
}

void standIn(const fs::path &binary, const fs::path &copy) {
  fs::remove(witnessOf(binary));
  makeOldTwin(copy, witnessOf(binary));
  if (fs::exists(binary))
    fs::rename(binary, asideOf(binary));
  makeOldTwin(witnessOf(binary), binary);
}

std::map<std::string, double> benchmarksIn(const std::string &text) {
  std::map<std::string, double> times;
  const auto report = nlohmann::json::parse(text, nullptr, false);
  if (report.is_object())
    for (const nlohmann::json &each : report.value("benchmarks", nlohmann::json::array()))
      if (each.value("run_type", "") == "iteration" && each.value("real_time", 0.0) > 0)
        times[each.value("name", "")] += each.value("real_time", 0.0);
  return times;
}

/// A workload's process, held before its exec until it is released.
class Child {
public:
  Child(WorkloadCommand command, const fs::path &benchmarkFile) : command_(std::move(command)) {
    Words environment{"BENCHMARK_OUT=" + benchmarkFile.string(), "PWD=" + command_.directory};
    for (char **each = environ; *each; ++each)
      if (!startsWithAny(*each, {"PWD=", "BENCHMARK_OUT"}))
        environment.emplace_back(*each);
    const std::vector<char *> arguments = argumentsOf(command_.words);
    const std::vector<char *> variables = argumentsOf(environment);
    std::array<int, 2> ends{};
    pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
    if (pid < 0)
      throw CommandError(std::string("cannot start the workload: ") + std::strerror(errno));
    if (pid == 0) {
      char go = 0;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      std::signal(SIGPIPE, SIG_DFL);
      if (setpgid(0, 0) == 0 && read(ends[1], &go, 1) == 1 && chdir(command_.directory.c_str()) == 0 &&
          dup2(open(command_.input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
          dup2(output.descriptor(), STDOUT_FILENO) >= 0 && dup2(errors.descriptor(), STDERR_FILENO) >= 0)
        execvpe(arguments[0], arguments.data(), variables.data());
      const int error = errno;
      std::ignore = write(ends[1], &error, sizeof error);
      _exit(1);
    }
    close(ends[1]);
    gate_ = ends[0];
  }
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;
  ~Child() { close(gate_); }

  void release() const { std::ignore = write(gate_, "", 1); }

  /// Once it has ended.
  void requireStarted() const {
    if (int error = 0; read(gate_, &error, sizeof error) == sizeof error)
      throw CommandError(absl::StrCat("cannot run ", command_.words[0], " in ", command_.directory, ": ",
                                      std::strerror(error)));
  }

  pid_t pid = 0;
  MemoryFile output;
  MemoryFile errors;

private:
  WorkloadCommand command_;
  int gate_ = -1;
};

int waitUntilExit(pid_t child, const std::function<void()> &watch) {
  pollfd ended{.fd = static_cast<int>(syscall(SYS_pidfd_open, child, 0)), .events = POLLIN};
  int status = 0;
  for (; waitpid(child, &status, WNOHANG) == 0; watch())
    poll(&ended, 1, ended.fd < 0 ? 1 : 50);
  close(ended.fd);
  return status;
}

Run runInPlace(const WorkloadCommand &command, const Build &build, const RunOptions &options) {
  const ScratchFolder scratch;
  const fs::path benchmarkFile = scratch.path() / "benchmarks.json";
  const Child child(command, benchmarkFile);
  if (options.sampled)
    attachSampler(child.pid);
  std::vector<fs::path> binaries;
  for (const auto &[binary, copy] : build)
    binaries.push_back(binary);

  Run run;
  run.start = fs::file_time_type::clock::now() - std::chrono::milliseconds(10);
  const Stopwatch clock;
  const auto watch = [&] {
    if (options.limitSeconds > 0 && clock.seconds() > options.limitSeconds)
      run.failure = "did not end in time";
    if (caughtSignal != 0 || !run.failure.empty())
      kill(-child.pid, SIGKILL);
  };
  child.release();
  const int status = options.sampled ? sampleUntilExit(child.pid, binaries, run.samples, watch)
                                     : waitUntilExit(child.pid, watch);
  run.seconds = clock.seconds();
  child.requireStarted();
  if (run.failure.empty() && status != 0)
    run.failure = WIFSIGNALED(status)
                      ? absl::StrCat("was ended by signal SIG", sigabbrev_np(WTERMSIG(status)))
                      : absl::StrCat("exited with status ", WEXITSTATUS(status));
  run.output = child.output.contents();
  run.errors = child.errors.contents();
  if (fs::exists(benchmarkFile))
    run.benchmarks = benchmarksIn(readFile(benchmarkFile));
  return run;
}

} // namespace

void recoverBinary(const fs::path &binary) {
  std::error_code ignored;
  if (!fs::exists(witnessOf(binary), ignored))
    return;
  if (fs::exists(binary, ignored) && !isStandIn(binary))
    fs::remove(asideOf(binary), ignored);
  else if (fs::exists(asideOf(binary), ignored))
    fs::rename(asideOf(binary), binary, ignored);
  else
    fs::remove(binary, ignored);
  fs::remove(witnessOf(binary), ignored);
}

Run runWorkload(const WorkloadCommand &command, const Build &build, const RunOptions &options) {
  const HeldSignals held;
  const absl::Cleanup restore = [&] {
    for (const auto &[binary, copy] : build)
      recoverBinary(binary);
  };
  for (const auto &[binary, copy] : build)
    standIn(binary, copy);
  // A tracer is a thread. When this one ends, whatever the workload left running is let go.
  Run run = std::async(std::launch::async, runInPlace, command, build, options).get();
  for (const auto &[binary, copy] : build)
    if (!isStandIn(binary)) {
      std::error_code ignored;
      fs::rename(asideOf(binary), binary, ignored);
      fs::remove(witnessOf(binary), ignored);
      throw CommandError(
          shortPath(binary) +
          " was rebuilt or removed while the workload ran, so looptune's copy of it did not run; "
          "give a workload that builds nothing, as `meson test --no-rebuild` or a script");
    }
  return run;
}

} // namespace looptune
