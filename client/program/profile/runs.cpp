#include "client/program/profile/runs.h"

#include "client/cc/command_log.h"
#include "client/program/profile/ranks.h"
#include "passes/formats/switching.h"
#include "support/deadline.h"
#include "support/paths.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <future>
#include <sys/wait.h>

namespace looptune {
namespace {

constexpr const char *outputName = "output";
constexpr const char *errorsName = "errors";
constexpr const char *benchmarksName = "benchmarks";
constexpr const char *clocksName = "clocks";

std::atomic<int> caughtSignal = 0;

/// Holds back the signals that end a command, until the workload's processes are ended too.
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

std::map<std::string, double> benchmarksIn(const std::string &text) {
  std::map<std::string, double> times;
  const auto report = nlohmann::json::parse(text, nullptr, false);
  if (report.is_object())
    for (const nlohmann::json &each : report.value("benchmarks", nlohmann::json::array()))
      if (each.value("run_type", "") == "iteration" && each.value("real_time", 0.0) > 0)
        times[each.value("name", "")] += each.value("real_time", 0.0);
  return times;
}

std::string endOf(const fs::path &file) {
  constexpr std::uintmax_t mostBytes = 2000;
  const std::uintmax_t size = fs::file_size(file);
  std::string text(std::min(size, mostBytes), 0);
  std::ifstream(file).seekg(size - text.size()).read(text.data(), text.size());
  return std::string(absl::StripTrailingAsciiWhitespace(text));
}

void setVariable(Words &environment, const std::string &name, const std::string &value) {
  std::erase_if(environment, [&](const std::string &each) { return each.starts_with(name + "="); });
  environment.push_back(name + "=" + value);
}

std::string variableIn(const Words &environment, const std::string &name) {
  const auto found = std::ranges::find_if(
      environment, [&](const std::string &each) { return each.starts_with(name + "="); });
  return found == environment.end() ? "" : found->substr(name.size() + 1);
}

/// CTest keeps its own logs in Testing.
bool isBookkeeping(const fs::path &file) {
  return std::ranges::count(file, ".git") > 0 || file.parent_path().filename() == "Testing" ||
         file.parent_path().native().ends_with("/Testing/Temporary");
}

/// Empty if the command was expected to end with this status, which is as `wait` gives it.
std::string failureOf(int status, const WorkloadCommand &command) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == command.exitStatus)
    return "";
  return describeEnd(status) +
         (command.exitStatus == 0 ? "" : absl::StrCat(", and not with status ", command.exitStatus));
}

/// Runs a process and all that it starts, and times it. Returns its status.
int execute(Launch launch, const Tracing *tracing, double limitSeconds, Run &run) {
  const HeldSignals held;
  std::atomic<pid_t> group = 0;
  // ptrace attaches to a thread, so ending this thread ends whatever a traced workload left running.
  std::future<int> status = std::async(std::launch::async, [&] {
    Stopwatch clock;
    // Whoever leaves a mount namespace last must wait for its unmounts, and that is not to be timed.
    Descriptor mounts;
    launch.beforeExec = [&](pid_t waiting) {
      mounts = Descriptor(open(absl::StrCat("/proc/", waiting, "/ns/mnt").c_str(), O_RDONLY | O_CLOEXEC));
      if (tracing)
        attachProfiler(waiting);
      clock = {};
    };
    group = startProcess(launch);
    // A traced process has been held until now.
    if (tracing)
      clock = {};
    const int ended = tracing ? traceUntilExit(group, *tracing, run.samples) : waitFor(group);
    run.seconds = clock.seconds();
    // What it left running would write into the next run's files.
    kill(-group, SIGKILL);
    return ended;
  });
  for (const Stopwatch clock; status.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready;) {
    if (limitSeconds > 0 && clock.seconds() > limitSeconds)
      run.failure = "did not end in time";
    if (group != 0 && (caughtSignal != 0 || !run.failure.empty()))
      kill(-group, SIGKILL);
  }
  return status.get();
}

} // namespace

WorkloadRunner WorkloadRunner::open(const Builder &builder, const std::vector<WorkloadCommand> &commands,
                                    std::set<fs::path> shared) {
  WorkloadRunner runner;
  const fs::path own = resolved(builder.folder());
  runner.folder_ = own / "run";
  runner.hasRanks_ = builder.project().hasRanks;
  fs::create_directories(runner.folder_);
  shared.insert(runner.folder_);
  ViewRequest request{.folder = own / "view",
                      .guarded = {resolved(builder.root())},
                      .likely = {"/tmp", "/var/tmp"},
                      .shared = std::move(shared),
                      .spansHosts = runner.hasRanks_};
  request.hidden.insert(stateAround(own).value_or(own));
  for (const Binary &binary : builder.project().binaries)
    request.guarded.insert({resolved(binary.link.directory), binary.link.output()});
  for (const WorkloadCommand &command : commands) {
    request.guarded.insert(resolved(command.directory));
    request.guarded.merge(filesNamedBy(command));
    for (const auto &[path, entry] : command.startingState)
      request.guarded.insert(path);
    request.likely.merge(foldersInEnvironment(command));
  }
  runner.view_ = PrivateView::open(std::move(request));
  return runner;
}

Run WorkloadRunner::run(const WorkloadCommand &command, const Build &build, const RunOptions &options) {
  Run run = runOnce(command, build, options);
  if (tried_.insert(command.words).second && !run.failure.empty() && view_->copyAllGuarded())
    return runOnce(command, build, options);
  return run;
}

Entries WorkloadRunner::entriesFor(const WorkloadCommand &command, const Build &build,
                                   const Tracing &tracing) const {
  Entries entries = command.startingState;
  for (const auto &[binary, copy] : build) {
    // With the real one's time, make sees no reason to build it again.
    std::error_code missing;
    if (const fs::file_time_type time = fs::last_write_time(binary, missing); !missing)
      fs::last_write_time(copy, time);
    entries[binary] = {Entry::Kind::Copy, copy};
  }
  if (hasRanks_ && (tracing.samples || tracing.redirection))
    entries.merge(prepareRanks(folder_, build, tracing));
  // srun's ranks would start outside the mounts, and run the real program on the real files.
  if (!view_->redirection() && canRun("srun"))
    entries[resolved(onPath("srun"))] = {
        Entry::Kind::Text,
        "#!/bin/sh\necho 'looptune: srun must be in the command or in a script that it names, "
        "unless looptune runs in a Slurm job' >&2\nexit 1\n"};
  return entries;
}

Launch WorkloadRunner::launchOf(const WorkloadCommand &command, const Build &build) const {
  Launch launch{.directory = view_->mapped(command.directory),
                .inheritsEnvironment = false,
                .group = Launch::Group::Own,
                .signalIfOrphaned = SIGKILL};
  for (const std::string &word : command.words)
    launch.command.push_back(view_->mapped(word));
  for (const std::string &setting : environmentOf(command))
    launch.variables.push_back(view_->mapped(setting));
  setVariable(launch.variables, "PWD", launch.directory);
  setVariable(launch.variables, "BENCHMARK_OUT", folder_ / benchmarksName);
  setVariable(launch.variables, "BENCHMARK_OUT_FORMAT", "json");
  // A program's own search path names the real libraries.
  for (const auto &[binary, copy] : build)
    if (const std::string others = variableIn(launch.variables, "LD_LIBRARY_PATH");
        view_->redirection() && !canStopAtPaths() &&
        binary.filename().native().find(".so") != std::string::npos)
      setVariable(launch.variables, "LD_LIBRARY_PATH",
                  absl::StrCat(others, others.empty() ? "" : ":",
                               view_->mirror().placeOf(binary.parent_path()).native()));
  return launch;
}

Run WorkloadRunner::runOnce(const WorkloadCommand &command, const Build &build, const RunOptions &options) {
  const Stopwatch total;
  Tracing tracing{.samples = options.sampled};
  for (const auto &[binary, copy] : build)
    tracing.binaries.push_back(view_->redirection() ? view_->mirror().placeOf(binary) : binary);
  if (view_->redirection() && canStopAtPaths())
    tracing.redirection = *view_->redirection();
  // A launcher's ranks trace themselves.
  const bool traced = (tracing.samples || tracing.redirection) && !launchesRanks(command.words);
  for (const fs::path &file : childrenOf(folder_))
    fs::remove(file);
  view_->reset(entriesFor(command, build, tracing));

  const fs::path kept = view_->mirror().placeOf(command.input);
  const Descriptor input = openFile(
      isRegularFile(kept) && command.startingState.contains(command.input) ? kept : fs::path(command.input),
      O_RDONLY);
  const Descriptor output = openFile(folder_ / outputName, O_WRONLY | O_CREAT | O_APPEND);
  const Descriptor errors = openFile(folder_ / errorsName, O_WRONLY | O_CREAT | O_APPEND);
  Launch launch = launchOf(command, build);
  launch.streams = {input.get(), output.get(), errors.get()};
  if (!options.clocks.empty()) {
    writeFile(folder_ / clocksName, options.clocks);
    setVariable(launch.variables, switching::fileVariable, folder_ / clocksName);
  }
  const std::string path = variableIn(launch.variables, "PATH");
  launch.prepare = [&] {
    // The command is looked for on the workload's own PATH.
    return (path.empty() || setenv("PATH", path.c_str(), 1) == 0) && view_->enter() &&
           (!traced || !tracing.redirection || stopAtPaths());
  };
  Run run;
  if (const int status = execute(std::move(launch), traced ? &tracing : nullptr, options.limitSeconds, run);
      run.failure.empty())
    run.failure = failureOf(status, command);
  run.setupSeconds = total.seconds() - run.seconds;
  readResults(build, options, run);
  return run;
}

void WorkloadRunner::readResults(const Build &build, const RunOptions &options, Run &run) const {
  std::set<fs::path> changes = view_->mirror().changes();
  for (const auto &[binary, copy] : build)
    if (const fs::path place = view_->mirror().placeOf(binary);
        changes.erase(binary) > 0 && (!isRegularFile(place) || readFile(place) != readFile(copy)))
      throw CommandError(
          shortPath(binary) +
          " was rebuilt or removed while the workload ran, so looptune's copy of it did not run; "
          "give a workload that builds nothing, as `meson test --no-rebuild` or a script");
  std::erase_if(changes, [](const fs::path &path) { return stateAround(path).has_value(); });
  collectRanks(folder_, run.samples);
  if (!run.failure.empty())
    run.lastWords = endOf(folder_ / (fs::is_empty(folder_ / errorsName) ? outputName : errorsName));
  if (fs::exists(folder_ / benchmarksName))
    run.benchmarks = benchmarksIn(readFile(folder_ / benchmarksName));
  if (!options.clocks.empty())
    run.clocks = readFile(folder_ / clocksName);
  if (!options.readsOutputs)
    return;
  const auto read = [&](const std::string &name, const fs::path &file) {
    run.outputs[name] = digestLines(file);
    run.outputBytes += fs::file_size(file);
  };
  // A benchmark's table is all times and counts.
  if (run.benchmarks.empty())
    read(standardOutput, folder_ / outputName);
  std::error_code ignored;
  for (const fs::path &file : changes)
    if (const fs::path place = view_->mirror().placeOf(file);
        fs::is_regular_file(fs::symlink_status(place, ignored)) && !isBookkeeping(file))
      read(shortPath(file), place);
  run.changes = std::move(changes);
}

std::string runForReal(const WorkloadCommand &command) {
  const Descriptor input = openFile(command.input, O_RDONLY);
  const int status = waitFor(startProcess(
      {.command = command.words, .streams = {input.get(), -1, -1}, .signalIfOrphaned = SIGTERM}));
  return failureOf(status, command);
}

} // namespace looptune
