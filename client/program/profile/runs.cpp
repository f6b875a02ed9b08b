#include "client/program/profile/runs.h"

#include "client/program/profile/ranks.h"
#include "support/deadline.h"

#include <absl/cleanup/cleanup.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <future>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace looptune {
namespace {

/// The modification time of a copy that stands in for a binary. If the copy is ever left behind, it is so old
/// that the next build replaces it.
constexpr std::time_t standInTime = 1;

fs::path asideOf(const fs::path &binary) {
  return binary.string() + ".looptune-original";
}

/// The path of a duplicate that exists as long as the stand-in does. Only it proves that a binary is ours.
fs::path witnessOf(const fs::path &binary) {
  return binary.string() + ".looptune-copy";
}

bool isStandIn(const fs::path &binary) {
  struct stat now{};
  std::error_code ignored;
  // Overwriting the stand-in also changes a hard-linked witness, so the modification time is checked too.
  return stat(binary.c_str(), &now) == 0 && now.st_mtime == standInTime &&
         fs::exists(witnessOf(binary), ignored) &&
         (isSameFile(binary, witnessOf(binary)) || readFile(binary) == readFile(witnessOf(binary)));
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

int waitUntilExit(pid_t child, const std::function<void()> &supervise) {
  pollfd ended{.fd = static_cast<int>(syscall(SYS_pidfd_open, child, 0)), .events = POLLIN};
  int status = 0;
  for (; waitpid(child, &status, WNOHANG) == 0; supervise())
    poll(&ended, 1, ended.fd < 0 ? 1 : 50);
  close(ended.fd);
  return status;
}

bool isAboutThreads(std::string_view setting) {
  const std::string_view name = setting.substr(0, setting.find('='));
  return name.starts_with("OMP_") || name.starts_with("GOMP_") || name.starts_with("KMP_") ||
         name.ends_with("_THREADS");
}

Words environmentFor(const WorkloadCommand &command, Words variables) {
  variables.push_back("PWD=" + command.directory);
  std::ranges::copy(command.threading.value_or(threadVariables()), std::back_inserter(variables));
  for (char **each = environ; *each; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "=") + 1);
    if (!isAboutThreads(*each) &&
        std::ranges::none_of(variables, [&](const std::string &own) { return own.starts_with(name); }))
      variables.emplace_back(*each);
  }
  return variables;
}

Run runInPlace(const WorkloadCommand &command, const Build &build, const RunOptions &options) {
  const ScratchFolder scratch;
  const fs::path benchmarkFile = scratch.path() / "benchmarks.json";
  std::vector<fs::path> binaries;
  for (const auto &[binary, copy] : build)
    binaries.push_back(binary);
  const Descriptor input = openFile(command.input, O_RDONLY);
  const Descriptor output = makeMemoryFile();
  const Descriptor errors = makeMemoryFile();
  const fs::path ranks =
      options.sampled && !build.empty() ? build.begin()->second.parent_path() / "ranks" : "";
  Words variables = ranks.empty() ? Words() : prepareRanks(ranks, binaries);
  variables.insert(variables.end(), {"BENCHMARK_OUT=" + benchmarkFile.string(), "BENCHMARK_OUT_FORMAT=json"});
  const bool traced = options.sampled && !launchesRanks(command.words);
  Run run;
  run.start = fs::file_time_type::clock::now() - std::chrono::milliseconds(10);
  Stopwatch clock;
  const pid_t child = startProcess({.command = command.words,
                                    .directory = command.directory,
                                    .variables = environmentFor(command, variables),
                                    .inheritsEnvironment = false,
                                    .streams = {input.get(), output.get(), errors.get()},
                                    .group = Launch::Group::Own,
                                    .signalIfOrphaned = SIGKILL,
                                    .beforeExec = [&](pid_t waiting) {
                                      if (traced)
                                        attachProfiler(waiting);
                                      clock = {};
                                    }});
  const auto supervise = [&] {
    if (options.limitSeconds > 0 && clock.seconds() > options.limitSeconds)
      run.failure = "did not end in time";
    if (caughtSignal != 0 || !run.failure.empty())
      kill(-child, SIGKILL);
  };
  const int status =
      traced ? sampleUntilExit(child, binaries, run.samples, supervise) : waitUntilExit(child, supervise);
  run.seconds = clock.seconds();
  if (!ranks.empty())
    collectRanks(ranks, run.samples);
  if (run.failure.empty() && status != 0)
    run.failure = describeEnd(status);
  run.output = readFile(output);
  run.errors = readFile(errors);
  if (fs::exists(benchmarkFile))
    run.benchmarks = benchmarksIn(readFile(benchmarkFile));
  return run;
}

} // namespace

Words threadVariables() {
  Words variables;
  for (char **each = environ; *each; ++each)
    if (isAboutThreads(*each))
      variables.emplace_back(*each);
  std::ranges::sort(variables);
  return variables;
}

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
  // ptrace attaches to a thread, so ending this thread detaches from whatever the workload left running.
  Run run = std::async(std::launch::async, runInPlace, command, build, options).get();
  for (const auto &[binary, copy] : build)
    if (!isStandIn(binary)) {
      std::error_code ignored;
      fs::rename(asideOf(binary), binary, ignored);
      fs::remove(witnessOf(binary), ignored);
      // On a cluster the user may well have built meanwhile, and this status has the task tried again.
      const ExitStatus status = std::getenv("SLURM_JOB_ID") ? ExitStatus::NoDaemon : ExitStatus::Failed;
      throw CommandError(
          shortPath(binary) +
              " was rebuilt or removed while the workload ran, so looptune's copy of it did not run; "
              "give a workload that builds nothing, as `meson test --no-rebuild` or a script",
          status);
    }
  return run;
}

} // namespace looptune
