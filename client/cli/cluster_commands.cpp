// `looptune tune --slurm`, and the commands on its batches.
#include "client/cli/report/reports.h"
#include "client/cli/session.h"
#include "client/cli/workspace.h"
#include "client/cluster/dispatcher.h"
#include "client/cluster/launchers.h"
#include "client/cluster/node.h"
#include "client/cluster/planning.h"
#include "client/cluster/results.h"
#include "client/cluster/sbatch_settings.h"
#include "client/display/phrases.h"
#include "client/program/profile/ranks.h"
#include "client/program/profile/recordings.h"
#include "passes/formats/lock_merge.h"
#include "support/deadline.h"
#include "support/installation.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <csignal>
#include <iostream>
#include <thread>

namespace looptune {
namespace {

std::atomic<bool> interrupted = false;

bool isOfFiles(const Invocation &invocation) {
  return !invocation.files.empty() && !invocation.run;
}

bool writesFiles(const Invocation &invocation) {
  return invocation.apply || invocation.diff || !invocation.report.empty() ||
         !invocation.benchmarkOut.empty();
}

Words argumentsOf(const Invocation &invocation) {
  Words words = invocation.typed;
  std::erase(words, "--detach");
  if (const std::optional<Words> &flags = invocation.compile.flags) {
    words.emplace_back("--");
    words.insert(words.end(), flags->begin(), flags->end());
  }
  return words;
}

std::optional<Workspace> workspaceOf(const Invocation &invocation) {
  if (invocation.files.empty())
    return Workspace::openRecorded(invocation);
  return invocation.writeLock ? std::optional(Workspace::openFor(invocation, fs::absolute(invocation.file)))
                              : std::nullopt;
}

batch::Plan makePlan(const Invocation &invocation, const Client &client,
                     const std::optional<Workspace> &workspace) {
  batch::Plan plan;
  for (const std::string &word : argumentsOf(invocation))
    plan.add_arguments(word);
  plan.set_directory(fs::current_path());
  plan.mutable_slurm_options()->Add(invocation.slurmOptions.begin(), invocation.slurmOptions.end());
  for (const std::string &variable : slurm::sbatchVariables())
    plan.add_sbatch_variables(variable);
  *plan.mutable_settings() = requestFrom(invocation);
  select(invocation, *plan.mutable_settings()->mutable_kernel());
  plan.mutable_links()->Add(invocation.links.begin(), invocation.links.end());
  plan.set_lock(formatLock(workspace ? readLock(workspace->lockFile) : Lock()));
  for (const std::string &file : isOfFiles(invocation) ? invocation.files : Words())
    *plan.add_sources() = sourceOf(Compilation::find(file, invocation.compile));
  if (workspace && invocation.files.empty())
    for (const RecordedWorkload &workload : loadWorkloads(workspace->workloads))
      if (launchesRanks(workload.command.words))
        plan.set_ranks(std::max({plan.ranks(), ranksAskedBy(workload.command.words), 1U}));
  addParts(invocation.partitions, client, plan);
  addItems(client, plan);
  return plan;
}

std::string describe(const std::vector<PartProgress> &parts) {
  return absl::StrJoin(parts, "; ", [](std::string *out, const PartProgress &part) {
    absl::StrAppend(out, part.partition, ": ", part.pending, " pending",
                    part.reason.empty() ? "" : " (" + part.reason + ")", ", ", part.running, " running, ",
                    part.done, " of ", part.items, " done");
  });
}

/// On a terminal it has a line that is written over. A log gets a line whenever a task starts or ends.
class ClusterProgress {
public:
  void show(const std::vector<PartProgress> &parts) {
    double done = 0;
    std::string state;
    for (const PartProgress &part : parts) {
      done += part.items > 0 ? static_cast<double>(part.done) / static_cast<double>(part.items) : 1;
      absl::StrAppend(&state, part.pending, " ", part.running, " ", part.reason, " ");
    }
    const std::string text = describe(parts);
    if (isatty(STDERR_FILENO) != 0)
      bar_.show("Slurm", text, done / static_cast<double>(parts.size()));
    else if (std::exchange(logged_, state) != state)
      say(text);
  }

private:
  ProgressBar bar_;
  std::string logged_;
};

/// Returns false if it was interrupted or cancelled first.
bool awaitResults(const Batch &batch, const Client &client, batch::Plan &plan) {
  // A controller may be away for minutes, and one that serves thousands must not be asked often.
  constexpr double mostSilence = 300;
  constexpr double longestPause = 15;
  ClusterProgress progress;
  const Stopwatch watch;
  for (Stopwatch silence; !interrupted && !batch.isCancelled();) {
    try {
      const std::vector<PartProgress> parts = dispatch(batch, client, plan);
      if (std::ranges::any_of(parts, &PartProgress::items))
        progress.show(parts);
      silence = {};
      if (std::ranges::all_of(parts, [](const PartProgress &each) { return each.done == each.items; }))
        return true;
    } catch (const Refused &) {
      throw;
    } catch (const CommandError &error) {
      if (silence.seconds() > mostSilence)
        throw CommandError(
            absl::StrCat(error.what(), "\nnothing is lost; `looptune wait ", batch.id(), "` goes on"));
    }
    for (const Deadline pause(std::clamp(watch.seconds() / 20, 0.5, longestPause));
         !pause.passed() && !interrupted;)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return false;
}

/// Cancels the batch's jobs, and keeps what they have finished.
void abandon(const Batch &batch, const Client &client) {
  slurm::cancel(batch.jobName());
  v1::ClusterReport ignored;
  collect(batch, batch.plan(), client, ignored);
  batch.remove();
}

void writeLock(const Workspace &workspace, const batch::Plan &plan, const std::vector<Findings> &findings,
               v1::ClusterReport &report) {
  const Descriptor exclusive = workspace.holdLock();
  const Lock before = readLock(workspace.lockFile);
  Lock lock = lockWithFindings(plan, findings, before, workspace.root(), report);
  std::vector<Unit> units = plan.sources().empty() ? unitsOf(workspace.commands) : std::vector<Unit>();
  for (const batch::Source &source : plan.sources())
    units.push_back({compilationOf(source)});
  v1::LockUpdate &update = *report.mutable_lock();
  revertInapplicable(units, workspace.root(), plan.sources().empty(), before, lock, update);
  const auto countMissing = [](const Lock &entries, const Lock &from) {
    std::set<std::string> known;
    for (const LockEntry &entry : from)
      known.insert(formatLock({entry}));
    return std::ranges::count_if(entries,
                                 [&](const LockEntry &each) { return !known.contains(formatLock({each})); });
  };
  update.set_file(workspace.lockFile);
  update.set_written(countMissing(lock, before));
  update.set_removed(countMissing(before, lock));
  workspace.saveLock(lock);
  for (const std::string &loss : describeLosses(before, lock))
    say("note: " + loss);
}

ExitStatus present(const Invocation &invocation, const batch::Plan &plan, std::vector<Findings> &all,
                   v1::ClusterReport &report) {
  Words failures;
  for (Findings &findings : all)
    for (auto &[number, answer] : findings.answers) {
      const batch::Source &source = plan.sources(static_cast<int>(number));
      noteCompilation(compilationOf(source), answer);
      if (writesFiles(invocation) && all.size() > 1)
        failures = {"the partition has several kinds of CPU, so no file is written or edited"};
      else if (plan.sources_size() == 1 && all.size() == 1 && isUnchanged(source))
        failures = deliver(invocation, compile(plan, source, findings.node), answer);
      printTrace(answer);
      *report.mutable_partitions(static_cast<int>(findings.part))->add_answers() = std::move(answer);
    }
  if (!invocation.report.empty() && report.partitions(0).has_program())
    writeOutput(invocation.report, htmlReport(report.partitions(0).program(), styleOf(invocation)));
  if (invocation.json)
    printJson(report);
  else
    (invocation.diff ? std::cerr : std::cout) << clusterReport(report, styleOf(invocation)) << std::flush;
  bool failed = !failures.empty();
  for (const v1::PartitionReport &partition : report.partitions()) {
    for (const std::string &error : partition.errors())
      failures.push_back(partition.partition() + ": " + error);
    for (const v1::Answer &answer : partition.answers())
      failed |= reportErrors(answer) != ExitStatus::Answered;
  }
  for (const std::string &failure : failures)
    say("error: " + failure);
  return failed || !failures.empty() ? ExitStatus::Failed : ExitStatus::Answered;
}

void refuseWhatCannotWork(const Invocation &invocation) {
  const bool edits = invocation.apply || invocation.diff;
  if (isRemote(invocation))
    throw CommandError(
        "--slurm keeps its answers in your own daemon's store, and goes with no remote --server",
        ExitStatus::Usage);
  if (writesFiles(invocation) && (invocation.files.size() > 1 || invocation.partitions.size() > 1))
    throw CommandError("--apply, --diff, --report and --benchmark-out take one file and one partition; "
                       "--write-lock takes many",
                       ExitStatus::Usage);
  if (edits && invocation.run)
    throw CommandError("on a cluster, --run goes with --write-lock; `looptune apply` then writes the pragmas",
                       ExitStatus::Usage);
}

Batch existingBatch(const std::string &id) {
  Batch batch = Batch::withId(id);
  if (!batch.exists())
    throw CommandError("there is no job " + id + "; one that was collected has its answers in the store");
  return batch;
}

} // namespace

ExitStatus tuneOnCluster(const Invocation &invocation) {
  refuseWhatCannotWork(invocation);
  const std::optional<Workspace> workspace = workspaceOf(invocation);
  const Client client = valueOf(connect(invocation, true));
  Words command = slurm::sbatchVariables();
  std::ranges::copy(argumentsOf(invocation), std::back_inserter(command));
  const Batch batch = Batch::forCommand(command);
  const std::optional<Descriptor> held = batch.hold();
  if (!held)
    throw CommandError("another looptune is waiting for " + batch.id() + ", which is this very command");
  const bool isNew = !batch.exists();
  batch::Plan plan;
  try {
    plan = isNew ? makePlan(invocation, client, workspace) : batch.plan();
    plan.set_detached(plan.detached() || invocation.detach);
    batch.save(plan);
    std::signal(SIGINT, [](int) { interrupted = true; });
    dispatch(batch, client, plan);
  } catch (const std::exception &) {
    if (isNew && std::ranges::any_of(plan.parts(), &batch::Part::tasks))
      slurm::cancel(batch.jobName());
    if (isNew)
      batch.remove();
    throw;
  }
  if (invocation.detach && !interrupted)
    return printJob(invocation, batch.id());
  if (std::ranges::any_of(plan.parts(), &batch::Part::tasks))
    say((isNew ? "submitted as " : "going on with ") + batch.id());
  if (!awaitResults(batch, client, plan)) {
    if (plan.detached() && !isNew && !batch.isCancelled())
      throw CommandError("the jobs go on; `looptune cancel " + batch.id() + "` ends them",
                         ExitStatus::NoDaemon);
    abandon(batch, client);
    throw CommandError("the job was cancelled; what it finished is in the store", ExitStatus::NoDaemon);
  }
  std::signal(SIGINT, SIG_DFL);
  v1::ClusterReport report;
  std::vector<Findings> findings = collect(batch, plan, client, report);
  // If the lock cannot be written the batch stays, and can be collected again.
  if (workspace)
    writeLock(*workspace, plan, findings, report);
  if ((invocation.apply || invocation.diff) && !isUnchanged(plan.sources(0))) {
    batch.remove();
    throw CommandError(invocation.file + " has changed since it was submitted, so it is not edited");
  }
  batch.remove();
  return present(invocation, plan, findings, report);
}

ExitStatus runAsTask(const Invocation &invocation) {
  const Words words = invocation.compile.flags.value_or(Words());
  if (words.size() != 3)
    throw CommandError("`task` is only for looptune's own batch script", ExitStatus::Usage);
  runTask(Batch(words[0]), std::stoul(words[1]), std::stoul(words[2]));
  return ExitStatus::Answered;
}

ExitStatus waitForBatch(const Invocation &invocation) {
  const batch::Plan plan = existingBatch(invocation.job).plan();
  Words command{siblingExecutable("looptune-cli")};
  command.insert(command.end(), plan.arguments().begin(), plan.arguments().end());
  std::erase_if(command, [](const std::string &word) { return word == "--json" || word == "--slurm"; });
  command.insert(std::ranges::find(command, "--"), "--slurm");
  if (invocation.json)
    command.insert(std::ranges::find(command, "--"), "--json");
  fs::current_path(plan.directory());
  slurm::setSbatchVariables({plan.sbatch_variables().begin(), plan.sbatch_variables().end()});
  becomeProcess(command);
}

ExitStatus cancelBatch(const Invocation &invocation) {
  const Batch batch = existingBatch(invocation.job);
  batch.markCancelled();
  // A command that waits for it would otherwise submit the tasks again.
  if (const std::optional<Descriptor> held = batch.hold())
    abandon(batch, valueOf(connect(invocation, true)));
  else
    slurm::cancel(batch.jobName());
  std::cout << "job " << batch.id() << " is cancelled\n";
  return ExitStatus::Answered;
}

void addBatches(v1::JobList &list) {
  for (const Batch &batch : Batch::all()) {
    const batch::Plan plan = batch.plan();
    v1::Job &job = *list.add_jobs();
    job.set_id(batch.id());
    job.set_client("Slurm");
    job.set_detached(plan.detached());
    job.set_age_seconds(std::chrono::duration<double>(fs::file_time_type::clock::now() -
                                                      fs::last_write_time(batch.folder() / "held"))
                            .count());
    try {
      const std::vector<PartProgress> parts = progressOf(batch, plan);
      const bool done =
          std::ranges::all_of(parts, [](const PartProgress &each) { return each.done == each.items; });
      job.set_state(done                                                 ? v1::Job::DONE
                    : std::ranges::any_of(parts, &PartProgress::running) ? v1::Job::RUNNING
                                                                         : v1::Job::QUEUED);
      const bool stalls = std::ranges::any_of(parts, [](const PartProgress &each) {
        return each.pending + each.running == 0 && each.done < each.items;
      });
      job.mutable_progress()->set_function(describe(parts) +
                                           (stalls ? "; `looptune wait` submits the rest again" : ""));
    } catch (const CommandError &) {
      job.set_state(v1::Job::QUEUED);
      job.mutable_progress()->set_function("Slurm does not answer");
    }
  }
}

} // namespace looptune
