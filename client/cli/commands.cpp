#include "client/cli/commands.h"

#include "client/cc/command_log.h"
#include "client/cli/report/reports.h"
#include "client/cli/session.h"
#include "client/cli/values.h"
#include "client/cli/workspace.h"
#include "client/display/phrases.h"
#include "client/display/status.h"
#include "client/program/tuning.h"
#include "client/rewrite/patch.h"
#include "proto/verdicts.h"
#include "support/deadline.h"
#include "support/home.h"

#include <absl/strings/str_format.h>
#include <google/protobuf/util/json_util.h>

#include <iostream>
#include <sys/ioctl.h>

namespace looptune {
namespace {

/// A remote daemon is connected to first, since the default flags must name its CPU. A local one is left for
/// the caller to connect to, so that it is started only if the file compiles.
CompiledFile compileFile(const Invocation &invocation, std::optional<Client> &client) {
  Compilation::Choices choices = invocation.compile;
  if (isRemote(invocation)) {
    const v1::Machine &machine = client.emplace(valueOf(connect(invocation, true))).daemon().machine();
    choices.cpuFlags = {"-march=" + machine.cpu()};
    for (const std::string &feature : machine.missing_features())
      choices.cpuFlags.push_back("-mno-" + feature);
  }
  CompiledFile compiled = CompiledFile::make(findCompilation(invocation.file, choices), invocation.links);
  if (client && std::ranges::count(compiled.compilation.flags, "-march=native") > 0)
    compiled.compilation.notes.push_back("-march=native names this machine's CPU; the daemon's is " +
                                         client->daemon().machine().cpu());
  select(invocation, compiled.kernel);
  return compiled;
}

void saveReproducers(v1::Answer &answer) {
  for (v1::FunctionReport &function : *answer.mutable_functions())
    for (const v1::Trial &trial : function.trials()) {
      if (trial.reproducer().empty())
        continue;
      const std::filesystem::path folder = Home::locate().reproducers;
      const std::filesystem::path file =
          folder / absl::StrFormat("%016x.ll", std::hash<std::string>()(trial.reproducer()));
      std::filesystem::create_directories(folder);
      writeFile(file, trial.reproducer());
      function.add_notes("a reproducer for a bug report to LLVM is in " + file.string());
    }
}

/// The daemon has checked only the callers in this file. In a header or under LTO, a pragma reaches more.
void noteUnseenCallers(const CompiledFile &compiled, v1::Answer &answer) {
  const std::filesystem::path &file = compiled.compilation.file;
  const bool linked = std::ranges::any_of(compiled.frontend,
                                          [](const std::string &flag) { return flag.starts_with("-flto="); });
  for (v1::FunctionReport &function : *answer.mutable_functions())
    for (v1::LoopReport &loop : *function.mutable_loops()) {
      const bool included = file.extension().native().starts_with(".h") ||
                            !(isIr(file) || isSameFile(loop.loop().place().file(), file));
      if ((linked || (included && loop.loop().model().folds_with_constants())) && isFaster(loop) &&
          !loop.verdict().classes().reassoc() && loop.verdict().pragma_conflict().empty())
        loop.mutable_verdict()->set_pragma_conflict("a pragma would also reach callers in other files, where "
                                                    "constant arguments could make it change some "
                                                    "rounding; looptune.lock checks each of them");
    }
}

void writeLock(const Workspace &workspace, const CompiledFile &compiled, const v1::TuneRequest &request,
               v1::Answer &answer) try {
  const Stopwatch stopwatch;
  if (readFile(compiled.compilation.file) != compiled.bytes)
    throw CommandError(shortPath(compiled.compilation.file) +
                       " changed during the tuning, so no lock was written");
  const Descriptor exclusive = workspace.holdLock();
  Lock lock = readLock(workspace.lockFile);
  Words notes;
  v1::LockUpdate update = lockWinners(compiled.compilation, answer, request, workspace.root(), lock, &notes);
  update.set_file(workspace.lockFile);
  workspace.saveLock(lock);
  answer.mutable_notes()->Add(notes.begin(), notes.end());
  *answer.mutable_lock() = std::move(update);
  addPhase(answer, "write and confirm the lock", stopwatch.seconds());
} catch (const LockError &error) {
  throw CommandError(error.what());
}

} // namespace

TextStyle styleOf(const Invocation &invocation) {
  Words words{"looptune"};
  std::ranges::copy_if(invocation.typed, std::back_inserter(words), [](const std::string &word) {
    return !isAny(word, {"--apply", "--diff", "--retune", "--write-lock"});
  });
  constexpr unsigned usualColumns = 80;
  const int stream = invocation.diff ? STDERR_FILENO : STDOUT_FILENO;
  winsize window{};
  const bool isTerminal = ioctl(stream, TIOCGWINSZ, &window) == 0;
  return {.format = invocation.format,
          // Whoever races a hint of their own wants to see the trials.
          .verbose = invocation.verbose || !invocation.tries.empty(),
          .emit = invocation.emit,
          .spellsHints = std::ranges::any_of(
              invocation.typed, [](const std::string &word) { return word.starts_with("--emit"); }),
          .columns = isTerminal && window.ws_col == 0 ? usualColumns : window.ws_col,
          .diff = invocation.diff,
          // These show the answer to an earlier command, or leave the files to a later step.
          .command = invocation.job.empty() && invocation.key.empty() && !invocation.slurm
                         ? quoteCommand(words)
                         : "",
          .flags = invocation.compile.flags ? " -- " + quoteCommand(*invocation.compile.flags) : "",
          .file = invocation.file};
}

Compilation findCompilation(const std::string &file, Compilation::Choices choices) {
  const fs::path &folder = choices.database;
  if (choices.flags || !fs::is_directory(folder) || fs::exists(folder / "compile_commands.json"))
    return Compilation::find(file, choices);
  const std::vector<Unit> units = unitsOf(notedCommands(findStates(fs::absolute(folder))));
  const auto unit =
      std::ranges::find_if(units, [&](const Unit &each) { return isSameFile(each.compilation.file, file); });
  if (unit == units.end())
    throw CommandError(absl::StrCat(folder.string(),
                                    " has no compile_commands.json, and no build there has compiled ", file,
                                    " through `looptune cc`; give the flags after --"));
  Compilation noted = unit->compilation;
  if (!choices.compiler.empty()) {
    choices.flags.emplace();
    noted.compiler = Compilation::find(file, choices).compiler;
  }
  return noted;
}

void select(const Invocation &invocation, v1::Kernel &kernel) {
  kernel.mutable_functions()->Add(invocation.functions.begin(), invocation.functions.end());
  kernel.mutable_loops()->Add(invocation.loops.begin(), invocation.loops.end());
  kernel.set_line(invocation.line);
}

void noteCompilation(const Compilation &compilation, v1::Answer &answer) {
  *answer.mutable_compilation() = encode(compilation);
  answer.mutable_notes()->Add(compilation.notes.begin(), compilation.notes.end());
}

ExitStatus reportErrors(const v1::Answer &answer) {
  ExitStatus status = ExitStatus::Answered;
  for (const v1::FunctionReport &function : answer.functions())
    if (function.has_error()) {
      std::cerr << printable("looptune: error: " + function.name() + ": " + function.error().message())
                << "\n";
      status = ExitStatus::Failed;
    }
  std::cerr << (status == ExitStatus::Failed ? addressLimitNote() : "");
  return status;
}

Words deliver(const Invocation &invocation, const CompiledFile &compiled, v1::Answer &answer,
              const std::function<void()> &lockWinners) {
  noteUnseenCallers(compiled, answer);
  saveReproducers(answer);
  // The answer is shown even if it cannot be written where it was asked for.
  std::vector<std::string> failures;
  const auto attempt = [&](bool wanted, const std::function<void()> &step) {
    try {
      if (wanted)
        step();
    } catch (const CommandError &error) {
      failures.emplace_back(error.what());
    }
  };
  attempt(lockWinners != nullptr, lockWinners);
  // The page quotes the source at the answer's lines, so it comes before the edits.
  attempt(!invocation.report.empty(),
          [&] { writeOutput(invocation.report, htmlReport(answer, styleOf(invocation))); });
  attempt(!invocation.benchmarkOut.empty(),
          [&] { writeOutput(invocation.benchmarkOut, benchmarkJson(answer)); });
  attempt(invocation.apply || invocation.diff, [&] {
    const Stopwatch stopwatch;
    const Patch patch = Patch::plan(compiled, answer, invocation.retune);
    if (invocation.diff)
      std::cout << patch.diff();
    else if (!patch.write(answer))
      failures.emplace_back("not every file could be written");
    addPhase(answer, "edit and confirm the source", stopwatch.seconds());
  });
  return failures;
}

ExitStatus printJob(const Invocation &invocation, const std::string &id) {
  v1::JobRequest named;
  named.set_id(id);
  if (invocation.json)
    printJson(named);
  else
    std::cout << printable(id) << "\n";
  return ExitStatus::Answered;
}

ExitStatus tune(const Invocation &invocation) {
  const Stopwatch total;
  v1::TuneRequest request = requestFrom(invocation);
  std::optional<Client> remote;
  const CompiledFile compiled = compileFile(invocation, remote);
  const double compileSeconds = total.seconds();
  std::optional<Workspace> workspace;
  // A damaged lock is reported before any time is spent.
  if (invocation.writeLock)
    readLock(workspace.emplace(Workspace::openFor(invocation, compiled.compilation.file)).lockFile);
  const Client client = remote ? *remote : valueOf(connect(invocation, true));
  *request.mutable_kernel() = compiled.kernel;
  if (invocation.detach)
    return printJob(invocation, valueOf(client.detach(request), invocation.file));
  // The budget covers the whole command. Time is kept back for editing, which takes a parse and a compile.
  const bool edits = invocation.apply || invocation.diff;
  if (invocation.budget)
    request.set_budget_seconds(std::max(
        request.budget_seconds() - total.seconds() - (edits || workspace ? 3 * compileSeconds : 0), 1e-3));

  v1::Answer answer;
  {
    ProgressBar bar;
    answer = valueOf(client.tune(request, {[&](const v1::Progress &progress) { bar.show(progress); }}),
                     invocation.file);
  }
  printTrace(answer);
  noteCompilation(compiled.compilation, answer);
  addPhase(answer, "compile the source", compileSeconds);
  const Words failures = deliver(invocation, compiled, answer, [&] {
    if (workspace)
      writeLock(*workspace, compiled, request, answer);
  });
  if (invocation.json)
    printJson(answer);
  else
    (invocation.diff ? std::cerr : std::cout) << fileReport(answer, styleOf(invocation));
  std::cout.flush();
  if (invocation.timeReport)
    std::cerr << timeReport(answer.phases(), total.seconds());
  for (const std::string &failure : failures)
    std::cerr << "looptune: error: " << failure << "\n";
  const ExitStatus status = reportErrors(answer);
  return failures.empty() ? status : ExitStatus::Failed;
}

ExitStatus explain(const Invocation &invocation) {
  const Stopwatch total;
  const double budget = invocation.budget ? parseSeconds("--budget", *invocation.budget) : 0;
  std::optional<Client> remote;
  const CompiledFile compiled = compileFile(invocation, remote);
  const Client client = remote ? *remote : valueOf(connect(invocation, true));
  v1::ExplainRequest request;
  *request.mutable_kernel() = compiled.kernel;
  request.set_with_plans(invocation.plan);
  if (invocation.budget)
    request.set_budget_seconds(std::max(budget - total.seconds(), 1e-3));
  v1::Answer answer = valueOf(client.explainAsAsked(request), invocation.file);
  noteCompilation(compiled.compilation, answer);
  if (invocation.json)
    printJson(answer);
  else
    std::cout << explanation(answer) << std::flush;
  return reportErrors(answer);
}

ExitStatus sendRequest(const Invocation &invocation) {
  v1::TuneRequest request;
  if (const auto status = google::protobuf::util::JsonStringToMessage(readFile(invocation.file), &request);
      !status.ok())
    throw CommandError(invocation.file +
                       " is not a TuneRequest in JSON: " + status.message().as_string().substr(0, 300));
  const v1::Answer answer = valueOf(valueOf(connect(invocation, true)).tune(request));
  printJson(answer);
  return reportErrors(answer);
}

ExitStatus printAnswer(const Invocation &invocation, const v1::Answer &answer) {
  printTrace(answer);
  if (invocation.json)
    printJson(answer);
  else
    std::cout << fileReport(answer, styleOf(invocation)) << std::flush;
  return reportErrors(answer);
}

} // namespace looptune
