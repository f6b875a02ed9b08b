#include "client/cli/commands.h"
#include "client/cli/report/reports.h"
#include "client/cli/session.h"
#include "client/cli/workspace.h"
#include "client/display/phrases.h"
#include "client/program/build/builder.h"
#include "client/program/tuning.h"
#include "client/toolchain/driver.h"
#include "support/deadline.h"
#include "support/limits.h"
#include "support/llvm_release.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <iostream>

namespace looptune {
namespace {

void say(const std::string &text) {
  std::cerr << printable("looptune: " + text) << "\n";
}

/// The workload keeps this process's standard input only if that is a file, which every run can read again.
WorkloadCommand workloadOf(const Words &words) {
  WorkloadCommand command{words, fs::current_path()};
  if (std::error_code ignored; isRegularFile(fs::canonical("/proc/self/fd/0", ignored)))
    command.input = fs::canonical("/proc/self/fd/0");
  return command;
}

Words programsFor(const Invocation &invocation, const Workspace &workspace) {
  const std::set<fs::path> known = programsOf(workspace.commands);
  Words named;
  for (const std::string &word : invocation.programs.empty() ? invocation.workload : invocation.programs) {
    std::error_code ignored;
    const fs::path file = fs::weakly_canonical(fs::absolute(word, ignored), ignored);
    if (known.contains(file))
      named.push_back(file);
    else if (!invocation.programs.empty() &&
             std::ranges::none_of(workspace.commands, [&](const CompilerCommand &each) {
               return each.kind == CompilerCommand::Kind::Link && each.output() == file;
             }))
      throw CommandError(word + " was not linked through `looptune cc` with clang " LOOPTUNE_LLVM_SERIES);
  }
  return named.empty() && invocation.programs.empty() ? Words(known.begin(), known.end()) : named;
}

Project projectOf(const Workspace &workspace, const std::vector<RecordedWorkload> &workloads) {
  std::set<fs::path> programs;
  for (const RecordedWorkload &workload : workloads)
    programs.insert(workload.programs.begin(), workload.programs.end());
  Project project = Project::of(workspace.commands, programs);
  if (project.binaries.empty())
    throw CommandError("no program below this folder was compiled and linked through `looptune cc` with "
                       "clang " LOOPTUNE_LLVM_SERIES
                       "; rebuild it from the start, as with make CC='looptune cc clang-" LOOPTUNE_LLVM_MAJOR
                       "', or name the build's folder with -p");
  workspace.requireOnDisk(project);
  return project;
}

void requireOptimization(const Builder &builder) {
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

void printReport(const Invocation &invocation, const v1::ProgramReport &report, double seconds) {
  if (invocation.json)
    printJson(report);
  else
    (invocation.diff ? std::cerr : std::cout) << programReport(report, invocation.emit) << std::flush;
  if (invocation.timeReport)
    std::cerr << timeReport(report.phases(), seconds);
}

/// Finds how the lock's files are compiled, or with `all` every file of the build. If the launcher has noted
/// no command, or flags are given, each file is compiled as `looptune tune` would compile it.
Project unitsFor(const Invocation &invocation, const Workspace &workspace, const Lock &lock, bool all) {
  std::vector<Unit> units = invocation.compile.flags ? std::vector<Unit>() : unitsOf(workspace.commands);
  std::set<fs::path> files;
  for (const LockEntry &entry : lock)
    files.insert(fs::weakly_canonical(workspace.root() / entry.loop.file));
  if (!all)
    std::erase_if(units, [&](const Unit &each) {
      return !files.contains(fs::weakly_canonical(each.compilation.file));
    });
  if (workspace.commands.empty() || invocation.compile.flags)
    for (const fs::path &file : files)
      if (fs::exists(file))
        units.push_back({Compilation::find(file, invocation.compile)});
  Project project{std::move(units)};
  workspace.requireOnDisk(project);
  return project;
}

Lock existingLock(const Workspace &workspace) {
  if (!fs::exists(workspace.lockFile))
    throw CommandError("there is no " + shortPath(workspace.lockFile) + "; `looptune tune` writes it");
  return readLock(workspace.lockFile);
}

} // namespace

ExitStatus recordWorkload(const Invocation &invocation) {
  if (invocation.workload.empty())
    throw CommandError("name the workload after --, as in `looptune record -- ./app input.png`",
                       ExitStatus::Usage);
  Workspace workspace = Workspace::open(invocation);
  if (!workspace.commands.empty())
    workspace.claim();
  RecordedWorkload workload{workloadOf(invocation.workload), programsFor(invocation, workspace)};
  workload.folder = folderOf(workload.command, workspace.workloads);
  std::vector<RecordedWorkload> all =
      invocation.reset ? std::vector<RecordedWorkload>() : loadWorkloads(workspace.workloads);
  std::erase_if(all, [&](const RecordedWorkload &each) { return each.folder == workload.folder; });
  all.push_back(workload);
  if (all.size() > mostWorkloads)
    throw CommandError(absl::StrCat("there are ", mostWorkloads,
                                    " workloads already, which is the limit; --reset forgets them"));

  const Project project = projectOf(workspace, all);
  const Builder builder = Builder::start(project, workspace.root(), workspace.copies);
  requireOptimization(builder);
  const Run run = record(workload, builder);
  builder.tidy();
  for (const fs::directory_entry &entry : fs::directory_iterator(workspace.workloads))
    if (invocation.reset && entry != workload.folder)
      fs::remove_all(entry);
  std::cout << run.output << std::flush;
  std::cerr << run.errors;
  say(summaryOf(workload));
  for (const std::string &note : workload.notes)
    say("note: " + note);
  return ExitStatus::Answered;
}

ExitStatus tuneRecorded(const Invocation &invocation) {
  const Stopwatch total;
  const v1::TuneRequest settings = requestFrom(invocation);
  Workspace workspace = Workspace::open(invocation);
  if (!workspace.choices.empty())
    throw CommandError("several programs have workloads (" + workspace.choices +
                           "); choose with --name or -p",
                       ExitStatus::Usage);
  if (!fs::exists(workspace.workloads))
    throw CommandError("name a FILE to tune, or first run `looptune record -- COMMAND`", ExitStatus::Usage);
  workspace.claim();
  std::vector<RecordedWorkload> workloads = loadWorkloads(workspace.workloads);
  const Lock before = readLock(workspace.lockFile);
  const Client client = valueOf(connect(invocation, true));
  const Project project = projectOf(workspace, workloads);
  const Builder builder = Builder::start(project, workspace.root(), workspace.copies);
  requireOptimization(builder);
  for (RecordedWorkload &workload : workloads)
    if (workload.stamp != builder.stamp()) {
      record(workload, builder);
      say("the program has changed; " + summaryOf(workload));
    }

  Lock lock = before;
  v1::ProgramReport report =
      tuneProgram(client, settings, !invocation.ignoreOutput, builder, workloads, lock);
  builder.tidy();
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

ExitStatus tuneOneFile(const Invocation &invocation) {
  const Stopwatch total;
  v1::TuneRequest settings = requestFrom(invocation);
  // Without a lock to keep them, a program can use only the hints that its source can spell.
  settings.set_no_guards(settings.no_guards() || !invocation.writeLock);
  if (isIr(invocation.file))
    throw CommandError("--run takes a source file", ExitStatus::Usage);
  // Compiling first chooses the compiler, and reports an error in the source in the usual way.
  const CompiledFile compiled = CompiledFile::make(Compilation::find(invocation.file, invocation.compile));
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
  requireOptimization(builder);

  Words command = splitCommand(invocation.run.value_or(""));
  command.insert(command.begin(), program);
  std::vector<RecordedWorkload> workloads{
      {.command = workloadOf(command), .folder = scratch.path() / ".workload"}};
  record(workloads[0], builder);
  const Descriptor exclusive = workspace ? workspace->holdLock() : Descriptor();
  Lock lock = workspace ? readLock(workspace->lockFile) : Lock();
  v1::ProgramReport report =
      tuneProgram(client, settings, !invocation.ignoreOutput, builder, workloads, lock);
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

ExitStatus checkLock(const Invocation &invocation) {
  const Workspace workspace = Workspace::open(invocation);
  const Lock lock = existingLock(workspace);
  const Project project = unitsFor(invocation, workspace, lock, false);
  const ScratchFolder scratch;
  const Builder builder = Builder::start(project, workspace.root(), scratch.path());
  const std::map<Mark, std::string> withheld = Builder::withheldIn(builder.hinted(lock));
  std::size_t applied = 0;
  std::size_t stale = 0;
  std::set<std::string> others;
  for (const LockEntry &entry : lock) {
    const ListedLoop *loop = builder.loopOf(entry);
    if (loop && !withheld.contains(loop->mark)) {
      ++applied;
    } else if (const Standing standing =
                   loop ? Standing{true, withheld.at(loop->mark)} : standingOf(entry, builder);
               standing.stale) {
      ++stale;
      std::cout << printable(entry.place + ": stale: " + standing.reason) << "\n";
    } else {
      others.insert(standing.reason);
    }
  }
  const std::size_t elsewhere = lock.size() - applied - stale;
  std::cout << printable(absl::StrCat(shortPath(workspace.lockFile), ": ", applied, " of ", lock.size(),
                                      " entries apply", stale > 0 ? absl::StrCat("; ", stale, " stale") : "",
                                      elsewhere > 0 ? absl::StrCat("; ", elsewhere, " not checked (",
                                                                   absl::StrJoin(others, "; "), ")")
                                                    : ""))
            << "\n";
  return stale > 0 || (applied == 0 && !lock.empty()) ? ExitStatus::Failed : ExitStatus::Answered;
}

ExitStatus applyLock(const Invocation &invocation) {
  const Workspace workspace = Workspace::open(invocation);
  Lock lock = existingLock(workspace);
  const ScratchFolder scratch;
  const PragmaOutcome outcome = turnIntoPragmas(unitsFor(invocation, workspace, lock, true), workspace.root(),
                                                scratch.path(), invocation.diff, true, lock);
  workspace.saveLock(lock);
  std::cout << outcome.patch;
  std::ostream &out = invocation.diff ? std::cerr : std::cout;
  for (const v1::SourceEdit &edit : outcome.edits)
    out << printable(describeEdit(edit)) << "\n";
  if (outcome.edits.empty())
    out << "no entry of " << shortPath(workspace.lockFile) << " is for this build\n";
  return outcome.complete ? ExitStatus::Answered : ExitStatus::Failed;
}

} // namespace looptune
