#include "client/cli/commands.h"
#include "client/cli/report/reports.h"
#include "client/cli/session.h"
#include "client/cli/workspace.h"
#include "client/cluster/batch.h"
#include "client/display/phrases.h"
#include "client/program/build/builder.h"
#include "client/program/profile/ranks.h"
#include "client/program/tuning.h"
#include "client/program/validate/verification.h"
#include "client/toolchain/driver.h"
#include "support/deadline.h"
#include "support/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <sys/wait.h>

namespace looptune {
namespace {

/// The workload keeps this process's standard input only if that is a file, which every run can read again.
WorkloadCommand workloadOf(const Words &words, const Invocation &invocation) {
  WorkloadCommand command{.words = words,
                          .directory = fs::current_path(),
                          .environment = ownEnvironment(),
                          .exitStatus = invocation.exitStatus};
  if (std::error_code ignored; isRegularFile(fs::canonical("/proc/self/fd/0", ignored)))
    command.input = fs::canonical("/proc/self/fd/0");
  return command;
}

/// Some builds link a program in a folder of their own and then copy it. Only the linked file gets a
/// stand-in.
Words withLinkedPrograms(Words words, const Workspace &workspace) {
  const std::set<fs::path> known = programsOf(workspace.commands);
  for (std::string &word : words)
    for (const fs::path &program : known)
      if (program.filename() == fs::path(word).filename() && isRegularFile(word) &&
          !known.contains(fs::canonical(word)) && !isSameFile(word, program) &&
          readFile(word) == readFile(program)) {
        say(word + " is a copy of " + shortPath(program) + ", which is the one that is tuned");
        word = program;
      }
  return words;
}

Words programsFor(const Words &workload, const Invocation &invocation, const Workspace &workspace) {
  const std::set<fs::path> known = programsOf(workspace.commands);
  Words named;
  for (const std::string &word : invocation.programs.empty() ? workload : invocation.programs) {
    std::error_code ignored;
    const fs::path file = fs::weakly_canonical(fs::absolute(word, ignored), ignored);
    if (const auto same =
            std::ranges::find_if(known, [&](const fs::path &each) { return isSameFile(each, file); });
        same != known.end())
      named.push_back(*same);
    else if (!invocation.programs.empty() &&
             std::ranges::none_of(workspace.commands, [&](const CompilerCommand &each) {
               return each.kind == CompilerCommand::Kind::Link && each.output() == file;
             }))
      throw CommandError(word + " was not linked through `looptune cc`");
  }
  return named.empty() && invocation.programs.empty() ? Words(known.begin(), known.end()) : named;
}

Project projectOf(const Workspace &workspace, const std::vector<RecordedWorkload> &workloads) {
  std::set<fs::path> programs;
  for (const RecordedWorkload &workload : workloads)
    programs.insert(workload.programs.begin(), workload.programs.end());
  Project project = Project::of(workspace.commands, programs);
  if (project.binaries.empty())
    throw CommandError(
        "no program below this folder was compiled and linked through `looptune cc`; rebuild it from "
        "the start, as with make CC='looptune cc cc' or `looptune cargo build --release`, or name the "
        "build's folder with -p");
  // In a job, any program may start ranks.
  project.hasRanks =
      std::getenv("SLURM_JOB_ID") || std::ranges::any_of(workloads, [](const RecordedWorkload &each) {
        return mayLaunchRanks(each.command);
      });
  workspace.requireOnDisk(project);
  return project;
}

void requireTunable(const Builder &builder) {
  const std::vector<Unit> &units = builder.project().units;
  if (const auto fortran = std::ranges::find_if(
          units, [](const Unit &each) { return !each.stays.empty() && isFortran(each.own.file); });
      fortran != units.end() && builder.loops().empty())
    throw CommandError(
        absl::StrCat(shortPath(fortran->own.file), " is compiled by ", fortran->ownCompiler,
                     ", and only flang can apply hints to Fortran; rebuild from the start with "
                     "FC='looptune cc ",
                     defaultCompiler(fortran->own.file), "'"));
  if (const auto crate = std::ranges::find_if(
          units, [](const Unit &each) { return !each.stays.empty() && isRust(each.own.file); });
      crate != units.end() && builder.loops().empty())
    throw CommandError(shortPath(crate->own.file) + " cannot be tuned: " + crate->stays);
  if (!builder.loops().empty() &&
      std::ranges::all_of(builder.loops(), [](const auto &each) { return !each.second.isOptimized(); }))
    throw CommandError(
        "the build does not optimise (-O0), and then hints do nothing; add -O2 or -O3, or in CMake set "
        "CMAKE_BUILD_TYPE to Release");
}

std::string summaryOf(const RecordedWorkload &workload) {
  return absl::StrFormat("recorded %d hot loop%s of `%s`", workload.hot.size(),
                         workload.hot.size() == 1 ? "" : "s", quoteCommand(workload.command.words));
}

ProgramSettings settingsOf(const Invocation &invocation) {
  return {requestFrom(invocation), !invocation.ignoreOutput,
          std::ranges::count(invocation.allow, "clang") > 0, invocation.loops};
}

/// The command that submitted the task merges its lock with those of the other partitions.
ExitStatus reportToCluster(const Invocation &invocation, const v1::ProgramReport &report, const Lock &lock) {
  batch::Result result;
  *result.mutable_program() = report;
  result.set_lock(formatLock(lock));
  writeMessage(invocation.onNode, result);
  return ExitStatus::Answered;
}

void printReport(const Invocation &invocation, const v1::ProgramReport &report, double seconds) {
  if (!invocation.report.empty())
    try {
      writeOutput(invocation.report, htmlReport(report, styleOf(invocation)));
    } catch (const CommandError &) {
      std::cout << (invocation.json ? "" : programReport(report, styleOf(invocation)));
      throw;
    }
  if (invocation.json)
    printJson(report);
  else
    (invocation.diff ? std::cerr : std::cout) << programReport(report, styleOf(invocation)) << std::flush;
  if (invocation.timeReport)
    std::cerr << timeReport(report.phases(), seconds);
}

} // namespace

ExitStatus recordWorkload(const Invocation &invocation) {
  if (invocation.workload.empty())
    throw CommandError("name the workload after --, as in `looptune record -- ./app input.png`",
                       ExitStatus::Usage);
  Workspace workspace = Workspace::open(invocation);
  if (!workspace.commands.empty())
    workspace.claim();
  const Words words = withLinkedPrograms(invocation.workload, workspace);
  RecordedWorkload workload{workloadOf(words, invocation), programsFor(words, invocation, workspace)};
  workload.folder = folderOf(workload.command, workspace.workloads);
  std::vector<RecordedWorkload> all =
      invocation.reset ? std::vector<RecordedWorkload>() : loadWorkloads(workspace.workloads);
  // In a checkout that has moved, the same workload's folder has another name.
  const auto same = std::ranges::find(all, workload.folder, [&](const RecordedWorkload &each) {
    return folderOf(each.command, workspace.workloads);
  });
  if (same != all.end()) {
    workload.folder = same->folder;
    all.erase(same);
  }
  all.push_back(workload);
  if (all.size() > mostWorkloads)
    throw CommandError(absl::StrCat("there are ", mostWorkloads,
                                    " workloads already, which is the limit; --reset forgets them"));

  const Project project = projectOf(workspace, all);
  if (withClusterSettings(invocation).slurm) {
    defer(workload);
    say("`" + quoteCommand(workload.command.words) +
        "` will be recorded on the cluster, by `looptune tune --slurm`");
  } else {
    const Builder builder = Builder::start(project, workspace.root(), workspace.copies);
    requireTunable(builder);
    saveStartingState(workload, record(workload, builder));
    builder.tidy();
    // No copy has touched the user's files. They get one run of the user's own program, as it was typed.
    if (const std::string failure = runForReal(workloadOf(invocation.workload, invocation)); !failure.empty())
      throw CommandError("the workload `" + quoteCommand(invocation.workload) + "` " + failure +
                         ", although it ran well on looptune's copy of the program");
    say(summaryOf(workload));
  }
  for (const fs::directory_entry &entry : fs::directory_iterator(workspace.workloads))
    if (invocation.reset && entry != workload.folder)
      fs::remove_all(entry);
  for (const std::string &note : workload.notes)
    say("note: " + note);
  return ExitStatus::Answered;
}

ExitStatus tuneRecorded(const Invocation &invocation) {
  const Stopwatch total;
  ProgramSettings settings = settingsOf(invocation);
  Workspace workspace = Workspace::openRecorded(invocation);
  workspace.claim();
  // A node's lock is only a part of the one that is written.
  if (invocation.onNode.empty())
    settings.lastTuning = workspace.workloads.parent_path() / "last-tuning.json";
  std::vector<RecordedWorkload> workloads = loadWorkloads(workspace.workloads);
  const Lock before = readLock(workspace.lockFile);
  const Client client = valueOf(connect(invocation, true));
  const Project project = projectOf(workspace, workloads);
  const Builder builder = Builder::start(project, workspace.root(), workspace.copies);
  requireTunable(builder);
  for (RecordedWorkload &workload : workloads)
    if (workload.stamp != builder.stamp()) {
      const bool wasRecorded = !workload.stamp.empty();
      record(workload, builder);
      say((wasRecorded ? "the program has changed; " : "") + summaryOf(workload));
    }

  Lock lock = before;
  v1::ProgramReport report = tuneProgram(client, settings, builder, workloads, lock);
  builder.tidy();
  // Copies of different sources may then have been compared. On a cluster, this status has the task run
  // again.
  if (!builder.isUpToDate() &&
      Builder::start(project, workspace.root(), workspace.copies).stamp() != workloads.at(0).stamp)
    throw CommandError(
        "the program's sources changed during the tuning, so the lock is left as it was; tune again",
        invocation.onNode.empty() ? ExitStatus::Failed : ExitStatus::NoDaemon);
  if (!invocation.onNode.empty())
    return reportToCluster(invocation, report, lock);
  report.mutable_lock()->set_file(workspace.lockFile);
  std::string failure;
  try {
    if (formatLock(readLock(workspace.lockFile)) != formatLock(before))
      throw CommandError(shortPath(workspace.lockFile) + " changed during the tuning, and was left as it is");
    workspace.saveLock(lock);
  } catch (const std::runtime_error &error) {
    failure = error.what();
    report.clear_lock();
  }
  // The report is shown even if the lock could not be written.
  printReport(invocation, report, total.seconds());
  if (!failure.empty())
    throw CommandError(failure);
  return ExitStatus::Answered;
}

ExitStatus verifyRecorded(const Invocation &invocation) {
  Workspace workspace = Workspace::openRecorded(invocation);
  workspace.claim();
  const std::vector<RecordedWorkload> workloads = loadWorkloads(workspace.workloads);
  for (const RecordedWorkload &workload : workloads)
    if (workload.stamp.empty())
      throw CommandError("`" + quoteCommand(workload.command.words) +
                         "` has not been recorded on this machine; run `looptune record` for it");
  const Project project = projectOf(workspace, workloads);
  requireBuiltSinceEdits(project, workspace.lockFile);
  const Builder builder = Builder::start(project, workspace.root(), workspace.copies);
  const VerifiedBuild outcome = verifyBuild(builder, workloads, !invocation.ignoreOutput,
                                            Deadline(budgetFor(requestFrom(invocation), workloads)));
  builder.tidy();
  if (invocation.json)
    printJson(outcome.report);
  else if (outcome.report.has_speedup())
    std::cout << verificationReport(outcome.report) << std::flush;
  if (!outcome.failure.empty())
    throw CommandError(outcome.failure);
  return ExitStatus::Answered;
}

ExitStatus tuneOneFile(const Invocation &invocation) {
  const Stopwatch total;
  ProgramSettings settings = settingsOf(invocation);
  // Without a lock to keep them, a program can use only the hints that its source can spell.
  settings.request.set_no_guards(invocation.noGuards || !invocation.writeLock);
  if (isIr(invocation.file))
    throw CommandError("--run takes a source file", ExitStatus::Usage);
  if (isRust(invocation.file))
    throw CommandError(
        "--run does not take Rust; build with `looptune cc rustc -O FILE`, and use `looptune record`",
        ExitStatus::Usage);
  // Compiling first chooses the compiler, and reports an error in the source in the usual way.
  const CompiledFile compiled = CompiledFile::make(findCompilation(invocation.file, invocation.compile));
  const Compilation &compilation = compiled.compilation;
  const Client client = valueOf(connect(invocation, true));

  const ScratchFolder scratch;
  const fs::path program = fs::canonical(scratch.path()) / compilation.file.stem();
  Words link = compilation.command({"-o", program}, compilation.file);
  std::erase(link, "-Qunused-arguments");
  for (const std::string &file : invocation.links)
    link.push_back(fs::absolute(file));
  // The linker searches a library only for the inputs that come before it.
  std::ranges::copy_if(compilation.flags, std::back_inserter(link),
                       [](const std::string &flag) { return flag.starts_with("-l") && flag.size() > 2; });
  if (!isFortran(compilation.file))
    link.insert(link.end(), {"-Wl,--as-needed", "-lstdc++", "-lm"});
  const Project project = Project::of({CompilerCommand::parse(link, compilation.directory)}, {program});
  const std::optional<Workspace> workspace =
      invocation.writeLock ? std::optional(Workspace::openFor(invocation, compilation.file)) : std::nullopt;
  const fs::path root = workspace ? workspace->root() : compilation.file.parent_path();
  const Builder builder = Builder::start(project, root, scratch.path() / ".copies");
  requireTunable(builder);

  Words command = splitCommand(invocation.run.value_or(""));
  command.insert(command.begin(), program);
  std::vector<RecordedWorkload> workloads{
      {.command = workloadOf(command, invocation), .folder = scratch.path() / ".workload"}};
  record(workloads[0], builder);
  const Descriptor exclusive = workspace ? workspace->holdLock() : Descriptor();
  Lock lock = workspace ? readLock(workspace->lockFile) : Lock();
  v1::ProgramReport report = tuneProgram(client, settings, builder, workloads, lock);
  if (!invocation.onNode.empty())
    return reportToCluster(invocation, report, lock);
  if (workspace) {
    workspace->saveLock(lock);
    report.mutable_lock()->set_file(workspace->lockFile);
  } else {
    report.clear_lock();
    if (!invocation.noGuards)
      report.add_notes("only pragmas were tried; --write-lock also tries guards");
  }
  report.mutable_workloads(0)->set_command(0, compilation.file.stem());
  report.mutable_notes()->Add(compilation.notes.begin(), compilation.notes.end());
  PragmaOutcome outcome;
  if (invocation.apply || invocation.diff)
    outcome =
        turnIntoPragmas(project, root, scratch.path() / ".copies", invocation.diff, invocation.retune, lock);
  report.mutable_edits()->Add(outcome.edits.begin(), outcome.edits.end());
  std::cout << outcome.patch;
  printReport(invocation, report, total.seconds());
  return outcome.complete ? ExitStatus::Answered : ExitStatus::Failed;
}

ExitStatus sampleAsRank(const Invocation &invocation) {
  // The launcher must see the rank end as it did.
  const int status = sampleRank(invocation.compile.flags.value_or(Words()));
  if (WIFSIGNALED(status))
    std::raise(WTERMSIG(status));
  std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

} // namespace looptune
