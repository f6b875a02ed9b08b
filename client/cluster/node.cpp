#include "client/cluster/node.h"

#include "client/cluster/planning.h"
#include "client/display/status.h"
#include "support/command_error.h"
#include "support/home.h"
#include "support/installation.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <csignal>
#include <sched.h>
#include <set>

namespace looptune {
namespace {

unsigned numberIn(const char *variable) {
  const char *text = std::getenv(variable);
  unsigned number = 0;
  return text && absl::SimpleAtoi(text, &number) ? number : 0;
}

/// Where the site does not bind a task, it takes as many CPUs as it was given. Returns those that it then
/// has.
std::vector<int> keepToOwnCpus(bool hasRanks) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &mask))
      cpus.push_back(cpu);
  // A launcher places its ranks itself.
  const unsigned given = numberIn("SLURM_CPUS_ON_NODE");
  if (given == 0 || given >= cpus.size() || hasRanks)
    return cpus;
  // Jobs that start together have neighbouring numbers, and so take different CPUs.
  cpus.erase(cpus.begin(), cpus.begin() + static_cast<std::ptrdiff_t>(numberIn("SLURM_JOB_ID") %
                                                                      (cpus.size() / given) * given));
  cpus.resize(given);
  CPU_ZERO(&mask);
  for (const int cpu : cpus)
    CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
  return cpus;
}

class TaskRunner {
public:
  TaskRunner(const Batch &batch, const batch::Task &task, const Client &client)
      : batch_(batch), task_(task), client_(client) {}

  void run() {
    *blank_.mutable_node()->mutable_machine() = client_.daemon().machine();
    for (const std::string &flag : nativeFeatureFlags())
      blank_.mutable_node()->add_cpu_flags(flag);
    if (const std::string &problem = client_.daemon().sandbox().problem(); !problem.empty())
      blank_.add_notes("on " + hostName() + " your code ran without a sandbox, with all your rights: " +
                       problem + "; ask the site to allow seccomp filters in jobs");
    if (!task_.known().answers().empty())
      std::ignore = client_.merge(task_.known());
    for (const auto &[number, item] : std::map(task_.items().begin(), task_.items().end())) {
      if (isRegularFile(batch_.resultFile(task_.part(), number)))
        continue;
      batch_.noteStart(task_.part(), number);
      batch::Result result = blank_;
      task_.plan().sources().empty() ? tuneProgram(result) : tuneFunction(item, result);
      batch_.saveResult(task_.part(), number, result);
    }
  }

private:
  void tuneFunction(const batch::Item &item, batch::Result &result) {
    if (std::exchange(source_, item.source()) != item.source())
      try {
        error_.clear();
        const batch::Source &source = task_.plan().sources(static_cast<int>(item.source()));
        request_ = requestFor(task_.plan(), compile(task_.plan(), source, blank_.node()));
        if (!isUnchanged(source))
          error_ = shortPath(source.file()) + " had changed when its task started";
      } catch (const CommandError &error) {
        error_ = "on " + hostName() + ", " + error.what();
      }
    if (result.set_error(error_); !error_.empty())
      return;
    request_.clear_only_functions();
    request_.add_only_functions(item.linkage_name());
    absl::StatusOr<v1::Answer> answer = client_.tune(request_);
    // A noisy answer is not kept, so it would only be submitted again.
    if (answer.ok() && std::ranges::any_of(answer->functions(), &v1::FunctionReport::noisy))
      answer = client_.tune(request_);
    if (absl::IsInvalidArgument(answer.status()))
      return result.set_error(std::string(answer.status().message()));
    *result.mutable_answer() = valueOf(std::move(answer));
    addStored(result);
  }

  void tuneProgram(batch::Result &result) {
    const ScratchFolder scratch;
    Words command{siblingExecutable("looptune-cli")};
    command.insert(command.end(), task_.plan().arguments().begin(), task_.plan().arguments().end());
    command.insert(std::ranges::find(command, "--"), {onNodeOption, scratch.path() / "result"});
    const Process::Result run =
        runProcess({.command = command, .directory = task_.plan().directory(), .signalIfOrphaned = SIGTERM});
    const std::string said(absl::StripAsciiWhitespace(run.errors));
    if (run.status > static_cast<int>(ExitStatus::Usage))
      throw CommandError("the tuning ended with status " + std::to_string(run.status) + ": " + said);
    if (run.status != 0)
      return result.set_error("on " + hostName() + ":\n" + said);
    result.MergeFromString(readFile(scratch.path() / "result"));
    addStored(result);
  }

  /// Adds what the private store has learned since the last result.
  void addStored(batch::Result &result) {
    v1::ListRequest request;
    request.set_whole(true);
    if (!task_.plan().sources().empty())
      request.set_function(result.answer().functions().empty() ? "" : result.answer().functions(0).name());
    std::ignore = client_.list(request, [&](const v1::StoredAnswer &answer) {
      if (!answer.report().has_error() && sent_.emplace(answer.key(), answer.updated_at()).second)
        *result.add_stored() = answer;
      return true;
    });
  }

  const Batch &batch_;
  const batch::Task &task_;
  const Client &client_;
  batch::Result blank_;
  /// The source that was compiled last, and its request or its error.
  std::optional<unsigned> source_;
  v1::TuneRequest request_;
  std::string error_;
  std::set<std::pair<std::string, std::string>> sent_;
};

} // namespace

void runTask(const Batch &batch, unsigned part, unsigned number) {
  batch::Task task;
  readMessage(batch.taskFile(part, number + numberIn("SLURM_ARRAY_TASK_ID")), task);
  fs::current_path(task.plan().directory());
  // Tasks that share CPUs take turns to time, although each has a home of its own.
  const std::string cpus = absl::StrJoin(keepToOwnCpus(task.plan().ranks() > 0), ",");
  setenv(timingGateVariable, (hostFolder() / ("cpus-" + nameFor(cpus) + ".timing")).c_str(), 1);
  // If the task is killed, its daemon soon goes too.
  setenv("LOOPTUNE_IDLE_SECONDS", "30", 1);
  setenv("GRPC_VERBOSITY", "NONE", 0);
  unsetenv("LOOPTUNE_SERVER");
  const Client client = valueOf(Client::connect({}));
  const absl::Cleanup stop = [&] { std::ignore = client.stopDaemon(); };
  TaskRunner(batch, task, client).run();
}

} // namespace looptune
