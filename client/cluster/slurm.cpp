#include "client/cluster/slurm.h"

#include "client/cluster/sbatch_settings.h"
#include "support/command_error.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>

namespace looptune::slurm {
namespace {

/// Returns the lines of its output.
Words ask(Words command) {
  if (!canRun(command[0]))
    throw CommandError("Slurm's " + command[0] +
                       " is not on the PATH; run this on a cluster's login node, or give --no-slurm");
  // These variables would hide some of our jobs, or change the answer's form.
  Words variables = sbatchVariables();
  for (char **each = environ; *each; ++each)
    if (const std::string_view setting = *each;
        !setting.starts_with("SBATCH_") && !setting.starts_with("SQUEUE_") &&
        !setting.starts_with("SINFO_") && !setting.starts_with("SCANCEL_"))
      variables.emplace_back(setting);
  // In a group of its own, it is spared by Ctrl-C, so no job is submitted without our knowing.
  const Process::Result result = runProcess({.command = command,
                                             .variables = variables,
                                             .inheritsEnvironment = false,
                                             .group = Launch::Group::Own});
  if (result.status != 0)
    throw CommandError(
        absl::StrCat(command[0], " failed:\n", absl::StripTrailingAsciiWhitespace(result.errors)));
  return absl::StrSplit(result.output, '\n', absl::SkipWhitespace());
}

unsigned numberIn(absl::string_view text, unsigned otherwise = 0) {
  unsigned number = 0;
  return absl::SimpleAtoi(text, &number) ? number : otherwise;
}

/// From DAYS-HOURS:MINUTES:SECONDS, whose first parts may be missing. It is 0 for "infinite".
unsigned minutesIn(const std::string &time) {
  Words parts = absl::StrSplit(time, absl::ByAnyChar("-:"));
  parts.insert(parts.begin(), 4 - std::min<std::size_t>(parts.size(), 4), "0");
  return (((numberIn(parts[0]) * 24) + numberIn(parts[1])) * 60) + numberIn(parts[2]);
}

std::map<std::string, std::string> configuration() {
  std::map<std::string, std::string> settings;
  for (const std::string &line : ask({"scontrol", "show", "config"})) {
    const std::pair<absl::string_view, absl::string_view> setting =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    settings[std::string(absl::StripAsciiWhitespace(setting.first))] =
        std::string(absl::StripAsciiWhitespace(setting.second));
  }
  for (const absl::string_view parameter : absl::StrSplit(settings["SchedulerParameters"], ','))
    settings.insert(std::pair<std::string, std::string>(absl::StrSplit(parameter, '=')));
  return settings;
}

std::string user() {
  return "--user=" + std::to_string(getuid());
}

} // namespace

Partition describe(const std::string &name) {
  std::map<std::string, std::string> settings = configuration();
  Partition partition{name, settings["ClusterName"]};
  for (const std::string &line : ask({"sinfo", "--noheader", "--all", "--format=%P|%D|%l|%N"})) {
    const Words fields = absl::StrSplit(line, '|');
    const bool isDefault = fields.at(0).ends_with('*');
    const std::string own = fields[0].substr(0, fields[0].size() - (isDefault ? 1 : 0));
    if (name.empty() ? !isDefault : own != name)
      continue;
    partition.name = own;
    partition.nodes += numberIn(fields.at(1));
    partition.mostMinutes = minutesIn(fields.at(2));
    absl::StrAppend(&partition.identity, " ", own, " ", fields.at(3));
  }
  if (partition.name.empty())
    throw CommandError("the cluster has no default partition; name one with --partition");
  // At the cluster's limit on jobs sbatch does not refuse, but waits, so half of the room is left to others.
  const auto queued = static_cast<unsigned>(
      ask({"squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i"}).size());
  const unsigned mostJobs = numberIn(settings["MaxJobCount"], UINT32_MAX);
  partition.mostTasks =
      std::min({numberIn(settings["MaxArraySize"]), numberIn(settings["max_array_tasks"], UINT32_MAX),
                std::max((mostJobs - std::min(queued, mostJobs)) / 2, 1U)});
  return partition;
}

void submit(const Array &array) {
  Words command{"sbatch", "--parsable"};
  // An option would override the user's variable.
  if (!std::getenv("SBATCH_TIMELIMIT"))
    command.push_back(absl::StrCat("--time=", array.minutes));
  if (array.exclusive && !std::getenv("SBATCH_EXCLUSIVE"))
    command.emplace_back("--exclusive");
  command.insert(command.end(), array.options.begin(), array.options.end());
  const std::string log = absl::StrReplaceAll(array.folder.string(), {{"%", "%%"}}) + "/logs/%j";
  // Slurm would repeat a task without bound.
  command.insert(command.end(), {"--job-name=" + array.name, "--partition=" + array.partition, "--no-requeue",
                                 "--chdir=" + array.folder.string(), "--output=" + log, "--error=" + log});
  if (array.tasks > 0)
    command.push_back(absl::StrCat("--array=0-", array.tasks - 1));
  command.insert(command.end(), array.command.begin(), array.command.end());
  ask(command);
}

std::vector<Job> jobsNamed(const std::string &name) {
  std::vector<Job> jobs;
  for (const std::string &line :
       ask({"squeue", "--noheader", "--all", "--array", user(), "--name=" + name, "--format=%P|%t|%r"})) {
    const Words fields = absl::StrSplit(line, absl::MaxSplits('|', 2));
    // A task on a node that has failed may be completing for hours, but it runs no more.
    if (fields.at(1) != "CG")
      jobs.push_back({fields[0], fields[1] == "PD", fields.at(2)});
  }
  return jobs;
}

void cancel(const std::string &name) {
  ask({"scancel", user(), "--name=" + name});
}

} // namespace looptune::slurm
