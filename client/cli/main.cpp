#include "client/cli/commands.h"
#include "client/cluster/node.h"
#include "client/display/status.h"
#include "support/llvm_release.h"

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <iostream>

namespace looptune {
namespace {

using Action = std::function<ExitStatus(const Invocation &)>;
using AddCommand =
    std::function<CLI::App &(CLI::App &parent, const char *name, Action action, const char *help)>;

template <typename Value>
CLI::Option *addValue(CLI::App &command, const char *name, Value &value, const char *type, const char *help) {
  return command.add_option(name, value, help)->type_name(type);
}

void addOperand(CLI::App &command, const char *name, std::string &value) {
  addValue(command, name, value, "", "")->required();
}

CLI::Option *addRepeatable(CLI::App &command, const char *name, Words &values, const char *type,
                           const char *help) {
  return addValue(command, name, values, type, help)->allow_extra_args(false);
}

void addOptional(CLI::App &command, const char *name, std::optional<std::string> &value, const char *type,
                 const char *help) {
  command.add_option_function<std::string>(
             name, [&value](const std::string &text) { value = text; }, help)
      ->type_name(type);
}

void addBuildOptions(CLI::App &command, Invocation &invocation) {
  addValue(command, "-p", invocation.compile.database, "DIR",
           "The build's folder, with compile_commands.json or .looptune");
}

void addProgramOptions(CLI::App &command, Invocation &invocation, bool named) {
  addValue(command, "--lock", invocation.lock, "FILE",
           "Default: the nearest looptune.lock, or a new one here");
  if (named)
    addValue(command, "--name", invocation.name, "NAME",
             "Keeps one program's workloads apart from another's");
}

void addCompiler(CLI::App &command, Invocation &invocation) {
  addValue(command, "--compiler", invocation.compile.compiler, "PATH",
           "The clang or flang " LOOPTUNE_LLVM_MAJOR " to compile with")
      ->envname("LOOPTUNE_CLANG");
}

void addSourceOptions(CLI::App &command, Invocation &invocation) {
  addRepeatable(command, "--function", invocation.functions, "NAME", "Only this function; repeatable");
  addRepeatable(command, "--loop", invocation.loops, "NAME",
                "Only this loop, as in dot:0, or in a program src/dot.c:12; repeatable");
  addValue(command, "--line", invocation.line, "N", "Only the innermost loop that covers this line")
      ->check(CLI::Range(1U, 1U << 30).description(""));
  addBuildOptions(command, invocation);
  addCompiler(command, invocation);
  command.add_flag("--json", invocation.json, "Print the answer as JSON");
  command.footer("Compiler flags go after --. Without them: compile_commands.json, else -O3 -march=native.");
}

void addSpelling(CLI::App &command, Invocation &invocation) {
  addValue(command, "--emit", invocation.emit, "FORM", "Spell hints as pragma, fortran, llvm or julia")
      ->check(CLI::IsMember({"pragma", "fortran", "llvm", "julia"}).description(""));
}

void addExitStatus(CLI::App &command, Invocation &invocation) {
  constexpr int highest = 255;
  addValue(command, "--exit-status", invocation.exitStatus, "N",
           "The status with which the workload ends (default 0)")
      ->check(CLI::Range(0, highest).description(""));
}

void addIgnoreOutput(CLI::App &command, Invocation &invocation) {
  command.add_flag("--ignore-output", invocation.ignoreOutput,
                   "Do not compare what the whole program prints and writes");
}

void addTuneOptions(CLI::App &command, Invocation &invocation) {
  addRepeatable(command, "--arg", invocation.arguments, "NAME=VALUE",
                "Set an input: N, LOW..HIGH, @FILE, or a list for several workloads");
  addRepeatable(command, "--link", invocation.links, "FILE",
                "A source, object or static library that FILE needs");
  addOptional(command, "--budget", invocation.budget, "TIME",
              "For the whole command (default: 10s a function or nest)");
  addRepeatable(command, "--allow", invocation.allow, "CLASS",
                "Also hints of this class: reassoc, ivdep; or clang, to hand it files of a program that has "
                "another compiler")
      ->delimiter(',')
      ->check(CLI::IsMember({"reassoc", "ivdep", "clang"}).description(""));
  addOptional(command, "--tolerance", invocation.tolerance, "X",
              "The largest relative error under reassoc (default 0.001)");
  addOptional(command, "--min-gain", invocation.minGain, "X", "The least gain that counts (default 3%)");
  addOptional(command, "--max-growth", invocation.maxGrowth, "BYTES",
              "The most code that hints may add to a function, as in 2k");
  command.add_flag("--no-guards", invocation.noGuards, "Try only the hints that a pragma can spell");
  addRepeatable(command, "--try", invocation.tries, "HINT",
                "Also race this hint: pragma clauses, LLVM metadata or Julia");
  command.add_flag("--exhaustive", invocation.exhaustive, "Try the whole space");
  command.add_flag("--retune", invocation.retune, "Pass over the stored answer");
  addSpelling(command, invocation);
  CLI::Option *apply = command.add_flag("--apply", invocation.apply, "Write the hints into the file");
  command.add_flag("--diff", invocation.diff, "Print them as a patch instead")
      ->excludes(apply)
      ->excludes("--json");
  command
      .add_flag("--write-lock", invocation.writeLock,
                "Write the best hints, guards included, into looptune.lock")
      ->excludes(apply, "--diff");
  addValue(command, "--report", invocation.report, "FILE", "Write a self-contained HTML page");
  addValue(command, "--benchmark-out", invocation.benchmarkOut, "FILE",
           "Write the deciding samples as Google Benchmark JSON");
  command.add_flag("--detach", invocation.detach, "Print the job's id, and leave it to run; see `wait`");
  addRepeatable(command, "--trace", invocation.trace, "STAGE",
                "Print the decisions of: store, model, inputs, search, measure, verify, program, all")
      ->delimiter(',')
      ->check(CLI::IsMember(Words(stageNames.begin(), stageNames.end())).description(""));
  command.add_flag("--time-report", invocation.timeReport, "Show where the time went");
  command
      .add_option_function<std::string>(
          "--run", [&invocation](const std::string &words) { invocation.run = words; },
          "Take the inputs from a run of FILE's main, as in --run or --run='in.png 90'")
      ->expected(0, 1)
      ->type_name("[ARGS]");
  addExitStatus(command, invocation);
  addIgnoreOutput(command, invocation);
  addProgramOptions(command, invocation, true);
}

void addSlurmSwitches(CLI::App &command, Invocation &invocation, const char *help) {
  command.add_flag("--slurm", invocation.slurm, help);
  command.add_flag("--no-slurm", invocation.noSlurm, "Work on this machine, whatever LoopTune.toml says")
      ->excludes("--slurm");
}

void addClusterOptions(CLI::App &command, Invocation &invocation) {
  addSlurmSwitches(command, invocation, "Time on a Slurm cluster's nodes; FILE may then be several");
  addRepeatable(command, "--partition", invocation.partitions, "NAME,...",
                "Tune for the CPU of each of these")
      ->excludes("--no-slurm");
  addRepeatable(command, "--slurm-option", invocation.slurmOptions, "WORD",
                "One word for sbatch, as in --slurm-option=--account=x; repeatable")
      ->excludes("--no-slurm");
  command.add_option(onNodeOption, invocation.onNode)->group("");
}

/// `tune` has three forms, and an option that means nothing in one is refused.
ExitStatus tuneAnything(const CLI::App &command, const Invocation &invocation) {
  const auto refuse = [&](std::initializer_list<const char *> options, const char *why) {
    for (const char *option : options)
      if (command.count(option) > 0)
        throw CommandError(option + std::string(why), ExitStatus::Usage);
  };
  if (!invocation.file.empty())
    refuse({"--name"}, " is for a recorded program, and goes with no FILE");
  if (!invocation.file.empty() && !invocation.writeLock)
    refuse({"--lock"}, " is for a recorded program, or for a FILE with --write-lock");
  if (isIr(invocation.file))
    refuse({"--write-lock"}, " takes a source file");
  if (!invocation.file.empty() && std::ranges::count(invocation.allow, "clang") > 0)
    throw CommandError("--allow clang is for a recorded program, and goes with no FILE", ExitStatus::Usage);
  if (invocation.files.size() > 1 && (!invocation.slurm || invocation.run))
    throw CommandError("name one FILE; only --slurm takes several, and not with --run", ExitStatus::Usage);
  if (!invocation.run)
    refuse({"--exit-status"}, " is for --run, or for `looptune record`");
  if (!invocation.file.empty() && !invocation.run) {
    refuse({"--ignore-output"}, " is for a whole program; add --run");
    if (invocation.detach && !invocation.slurm)
      refuse({"--apply", "--write-lock", "--diff", "--report", "--benchmark-out"},
             " goes with --detach only under --slurm");
    return invocation.slurm ? tuneOnCluster(invocation) : tune(invocation);
  }
  refuse({"--function", "--line", "--arg", "--benchmark-out"},
         " is for the functions of a FILE, without --run");
  if (!invocation.slurm)
    refuse({"--detach"}, " is for the functions of a FILE, or for --slurm");
  if (invocation.file.empty())
    refuse({"--run", "--link", "--apply", "--diff"}, " needs a FILE");
  if (invocation.file.empty() && invocation.compile.flags)
    throw CommandError("flags after -- need a FILE; a recorded program has its build's", ExitStatus::Usage);
  if (invocation.slurm)
    return tuneOnCluster(invocation);
  return invocation.file.empty() ? tuneRecorded(invocation) : tuneOneFile(invocation);
}

void addProgramCommands(CLI::App &app, const AddCommand &add, Invocation &invocation) {
  CLI::App &record =
      add(app, "record", recordWorkload, "Run a workload, and keep calls of its hot loops for `tune`");
  addRepeatable(record, "--program", invocation.programs, "FILE",
                "An executable that the workload runs. Default: those that it names, or all");
  record.add_flag("--reset", invocation.reset, "Forget the workloads that were recorded before");
  addExitStatus(record, invocation);
  addSlurmSwitches(record, invocation, "Only note the workload, for `tune --slurm` to record on the cluster");
  record.footer("The workload goes after --. Only its last run, of your own program, changes your files:\n"
                "  make CC='looptune cc clang-" LOOPTUNE_LLVM_MAJOR
                "'\n  looptune record -- ./app input.png\n  looptune tune\n"
                "  make CC='looptune cc clang-" LOOPTUNE_LLVM_MAJOR "'");
  CLI::App &verify = add(app, "verify", verifyRecorded,
                         "Race the build on disk against a plain one; fail if it differs or is slower");
  addOptional(verify, "--budget", invocation.budget, "TIME", "For the race");
  addIgnoreOutput(verify, invocation);
  verify.add_flag("--json", invocation.json, "Print JSON");
  CLI::App &check = add(app, "check", checkLock, "Fail if looptune.lock does not fit the source");
  check.add_flag("--here", invocation.mustApply, "Also fail if it is only for other CPUs");
  CLI::App &merge = add(*app.add_subcommand("lock", "Work on lock files")->require_subcommand(1), "merge",
                        mergeLockFiles, "Merge locks from several machines, or from two branches");
  merge.add_option("LOCK", invocation.files)->type_name("")->required();
  addValue(merge, "--base", invocation.base, "FILE", "The lock that they were all changed from");
  addValue(merge, "-o,--output", invocation.output, "FILE", "Default: standard output");
  add(app, "sample", sampleAsRank, "For the ranks of a workload").group("");
  add(app, "task", runAsTask, "For the batch script").group("");
  CLI::App &apply =
      add(app, "apply", applyLock, "Turn the entries of looptune.lock into pragmas, where one says the same");
  apply.add_flag("--diff", invocation.diff, "Print a patch instead");
  for (CLI::App *command : {&record, &verify, &check, &apply}) {
    addBuildOptions(*command, invocation);
    addProgramOptions(*command, invocation, command == &record || command == &verify);
  }
  // The `looptune` executable handles `cc` itself, so this entry is here only for the help text.
  add(
      app, "cc",
      [](const Invocation &) -> ExitStatus { throw CommandError("cc must come first", ExitStatus::Usage); },
      "Run a compiler with the hints of looptune.lock: looptune cc COMPILER ARGS...")
      .prefix_command();
}

void addDaemonCommands(CLI::App &app, const AddCommand &add, Invocation &invocation) {
  CLI::App &jobs = add(app, "jobs", listJobs, "List the daemon's jobs");
  CLI::App &wait = add(app, "wait", waitForJob, "Wait for a job, and print its answer");
  addSpelling(wait, invocation);
  for (CLI::App *command : {&wait, &add(app, "cancel", cancelJob, "Cancel a job")})
    addOperand(*command, "JOB", invocation.job);
  CLI::App &daemon = *app.add_subcommand("daemon", "Control looptuned")->require_subcommand(1);
  add(daemon, "start", startDaemon, "Start it, unless it runs");
  add(daemon, "stop", stopDaemon, "Cancel its jobs and stop it");
  for (CLI::App *command :
       {&jobs, &wait, &add(daemon, "status", showDaemon, "Show its queue, hit rate, CPU and versions")})
    command->add_flag("--json", invocation.json, "Print JSON");
  addCompiler(add(app, "doctor", doctor, "Check the compiler, the daemon, its sandbox and its timing noise"),
              invocation);
}

void addStoreCommands(CLI::App &app, const AddCommand &add, Invocation &invocation) {
  CLI::App &db =
      *app.add_subcommand("db", "Look into the daemon's store, merge it and prune it")->require_subcommand(1);
  CLI::App &list = add(db, "list", listStore, "One line for each stored answer");
  CLI::App &show = add(db, "show", showStored, "One answer in full");
  addOperand(show, "KEY", invocation.key);
  addSpelling(show, invocation);
  CLI::App &exporting = add(db, "export", exportStore, "Write the answers to a file, or to standard output");
  exporting.add_option("FILE", invocation.file)->type_name("");
  addOperand(add(db, "import", importStore, "Merge an export into the store"), "FILE", invocation.file);
  add(db, "prune", pruneStore, "Remove old answers that have no winner")
      .add_option("--older-than", invocation.olderThan, "As in 30d, the default, or 12h, or 0")
      ->type_name("TIME");
  for (CLI::App *command : {&list, &exporting}) {
    addRepeatable(*command, "--function", invocation.functions, "NAME", "Only functions of this name")
        ->expected(1);
    command->add_flag("--winners", invocation.winnersOnly, "Only answers with a winner");
  }
  for (CLI::App *command : {&list, &show})
    command->add_flag("--json", invocation.json, "Print JSON");
}

/// Throws if a word that is left over stands where a command should, and suggests the nearest.
void refuseUnknownCommand(const CLI::App &app) {
  const CLI::App *parent = &app;
  while (!parent->get_subcommands().empty())
    parent = parent->get_subcommands().front();
  const Words left = app.remaining(true);
  const std::vector<const CLI::App *> commands = parent->get_subcommands({});
  if (commands.empty() || left.empty() || left[0].starts_with('-'))
    return;
  Words names;
  for (const CLI::App *command : commands)
    names.push_back(command->get_name());
  const std::string nearest = nearestName(left[0], names);
  throw CommandError("there is no command '" + left[0] + "'; " +
                         (nearest.empty() ? "--help lists them" : "did you mean '" + nearest + "'?"),
                     ExitStatus::Usage);
}

ExitStatus run(int argc, char **argv) {
  Invocation invocation;
  char **end = std::find(argv, argv + argc, std::string_view("--"));
  if (end != argv + argc)
    invocation.compile.flags.emplace(end + 1, argv + argc);
  invocation.typed.assign(argv + 1, end);

  CLI::App app("Finds the loop hints that make a hot loop fastest on this CPU.", "looptune");
  app.set_version_flag("--version", LOOPTUNE_VERSION);
  addValue(app, "--server", invocation.server, "ADDRESS", "Another daemon: its socket, or HOST:PORT")
      ->envname("LOOPTUNE_SERVER");
  addValue(app, "--tls", invocation.tls, "DIR", "For HOST:PORT: the folder of ca.pem, cert.pem and key.pem")
      ->envname("LOOPTUNE_TLS");
  app.fallthrough()->require_subcommand(1);
  std::map<const CLI::App *, Action> actions;
  const AddCommand add = [&](CLI::App &parent, const char *name, Action action,
                             const char *help) -> CLI::App & {
    CLI::App *command = parent.add_subcommand(name, help);
    actions[command] = std::move(action);
    return *command;
  };
  CLI::App &tuneCommand = add(
      app, "tune",
      [&](const Invocation &typed) {
        return tuneAnything(*app.get_subcommand("tune"), withClusterSettings(typed));
      },
      "Time hints on a file's loops, or with no FILE on a recorded program's, and report the best");
  constexpr const char *languages = "C, C++, Fortran, .ll or .bc";
  tuneCommand.add_option("FILE", invocation.files, languages)->type_name("");
  addSourceOptions(tuneCommand, invocation);
  addTuneOptions(tuneCommand, invocation);
  addClusterOptions(tuneCommand, invocation);
  CLI::App &explainCommand = add(app, "explain", explain, "Describe a file's loops without running them");
  addSourceOptions(explainCommand, invocation);
  explainCommand.add_flag("--plan", invocation.plan,
                          "Also show each nest's best plans, by their estimated cost");
  explainCommand.add_option("FILE", invocation.file, languages)->type_name("")->required();
  addProgramCommands(app, add, invocation);
  addOperand(add(app, "request", sendRequest, "Send a TuneRequest in JSON, and print the Answer"), "FILE",
             invocation.file);
  add(app, "judge", serveJudge, "For the Julia package").group("");
  addDaemonCommands(app, add, invocation);
  addStoreCommands(app, add, invocation);

  try {
    app.parse(static_cast<int>(end - argv), argv);
  } catch (const CLI::ParseError &error) {
    if (error.get_exit_code() != 0)
      refuseUnknownCommand(app);
    return app.exit(error) == 0 ? ExitStatus::Answered : ExitStatus::Usage;
  }
  if (!invocation.files.empty())
    invocation.file = invocation.files[0];
  if (invocation.emit.empty() && !invocation.file.empty() &&
      (isIr(invocation.file) || isFortran(invocation.file)))
    invocation.emit = isIr(invocation.file) ? "llvm" : "fortran";
  if (app.got_subcommand("record"))
    invocation.workload = invocation.compile.flags.value_or(Words());
  const auto chosen = std::ranges::find_if(actions, [](const auto &each) { return each.first->parsed(); });
  return chosen->second(invocation);
}

} // namespace
} // namespace looptune

int main(int argc, char **argv) {
  using looptune::ExitStatus;
  ExitStatus status = ExitStatus::Failed;
  try {
    status = looptune::run(argc, argv);
  } catch (const std::exception &error) {
    std::cerr << "looptune: error: " << error.what() << "\n" << looptune::addressLimitNote();
    if (const auto *known = dynamic_cast<const looptune::CommandError *>(&error))
      status = known->status;
  }
  if (!std::cout.flush()) {
    std::cerr << "looptune: error: cannot write to standard output\n";
    status = ExitStatus::Failed;
  }
  // gRPC takes its time over an orderly exit, and has nothing to save.
  std::_Exit(static_cast<int>(status));
}
