#include "client/cli/command_line.h"

#include "client/cli/command_table.h"
#include "client/cli/tune_forms.h"
#include "client/cluster/node.h"
#include "support/decision_log.h"
#include "support/llvm_release.h"

#define CLANG "clang-" LOOPTUNE_LLVM_MAJOR

namespace looptune {
namespace {

// The tasks by which `looptune --help` groups the commands.
constexpr const char *findingHints = "Find faster code";
constexpr const char *usingHints = "Build with it, and keep it checked";
constexpr const char *followingJobs = "Follow work that runs in the background";
constexpr const char *lookingAfter = "Look after the installation";
constexpr const char *otherPrograms = "Call looptune from another program";
constexpr const char *subcommands = "Commands";

constexpr const char *whereFlagsComeFrom =
    "FILE is C, C++, Fortran, Rust or LLVM IR. Its compiler flags go after --. Without them, they come from "
    "compile_commands.json, or else are -O3 -march=native or its like in Rust.";

void addBuildFolder(Options &options, Invocation &invocation) {
  options.value("-p", invocation.compile.database, "DIR",
                "The build's folder, which has compile_commands.json or .looptune");
}

void addLock(Options &options, Invocation &invocation) {
  options.value("--lock", invocation.lock, "FILE",
                "The lock to use, in place of the nearest looptune.lock or a new one here");
}

void addName(Options &options, Invocation &invocation) {
  options.value("--name", invocation.name, "NAME",
                "Keep this program's workloads apart from those of another in the same build");
}

void addCompiler(Options &options, Invocation &invocation) {
  options
      .value("--compiler", invocation.compile.compiler, "FILE",
             "The clang or flang " LOOPTUNE_LLVM_MAJOR " to compile with")
      ->envname("LOOPTUNE_CLANG");
}

void addJson(Options &options, Invocation &invocation) {
  options.flag("--json", invocation.json, "Print JSON, and nothing else on standard output");
}

void addFormat(Options &options, Invocation &invocation) {
  options.choice("--format", invocation.format, "FORMAT", {"text", "lines", "sarif"},
                 "Print text, lines like a compiler's for an editor, or SARIF for CI");
}

void addVerbose(Options &options, Invocation &invocation) {
  options.flag("-v,--verbose", invocation.verbose, "Show every loop, with its hint and what was tried");
}

void addSpelling(Options &options, Invocation &invocation) {
  options.choice("--emit", invocation.emit, "FORM", {"pragma", "fortran", "llvm", "julia"},
                 "Spell hints in this form, and not in the file's language");
}

void addExitStatus(Options &options, Invocation &invocation) {
  constexpr int highest = 255;
  options.number("--exit-status", invocation.exitStatus, 0, highest,
                 "The status with which the workload ends (default 0)");
}

void addIgnoreOutput(Options &options, Invocation &invocation) {
  options.flag("--ignore-output", invocation.ignoreOutput,
               "Do not compare what the program prints and writes");
}

void addSlurmSwitches(Options &options, Invocation &invocation, const char *help) {
  options.flag("--slurm", invocation.slurm, help);
  options.flag("--no-slurm", invocation.noSlurm, "Work on this machine, whatever LoopTune.toml says")
      ->excludes("--slurm");
}

void addSourceOptions(Options &options, Invocation &invocation) {
  options.heading("Choose the loops, and how they are compiled");
  options.repeatable("--function", invocation.functions, "NAME",
                     "Only this function and what it calls, by its plain, qualified or linkage name");
  options.number("--line", invocation.line, 1U, 1U << 30, "Only the innermost loop that covers this line");
  options.repeatable("--loop", invocation.loops, "NAME",
                     "Only this loop: dot:0 is the first of the function dot, and in a program "
                     "src/dot.c:12 is the nest at that line");
  addBuildFolder(options, invocation);
  addCompiler(options, invocation);
}

void addInputOptions(Options &options, Invocation &invocation) {
  options.heading("Give the inputs");
  options.repeatable("--arg", invocation.arguments, "NAME=VALUE",
                     "Set an input of FILE's functions to a number, a range LOW..HIGH or the bytes of @FILE. "
                     "A list such as n=16,256 makes several workloads");
  options
      .value("--run", invocation.run, "[ARGS]",
             "Take the inputs from a run of FILE's main, as in --run or --run='in.png 90'")
      ->expected(0, 1);
  addExitStatus(options, invocation);
  addName(options, invocation);
}

void addResultOptions(Options &options, Invocation &invocation) {
  options.heading("Use the winners");
  options.flag("--write-lock", invocation.writeLock,
               "Write the best of all hints for FILE into looptune.lock");
  addLock(options, invocation);
  options.flag("--apply", invocation.apply, "Write the best pragmas into FILE")->excludes("--write-lock");
  options.flag("--diff", invocation.diff, "Print those pragmas as a patch for `git apply`")
      ->excludes("--apply", "--write-lock");
}

void addPermissionOptions(Options &options, Invocation &invocation) {
  options.heading("Say what may win");
  options.choices("--allow", invocation.allow, "CLASS", {"reassoc", "ivdep", "clang"},
                  "Also accept hints that reorder floating point, that rest on your promise of independent "
                  "iterations, or that hand a function from another compiler to clang");
  options.value("--tolerance", invocation.tolerance, "X",
                "The largest relative error under reassoc (default 0.001)");
  options.value("--min-gain", invocation.minGain, "X", "The least gain that counts (default 3%)");
  options.value("--max-growth", invocation.maxGrowth, "BYTES",
                "The most code that hints may add to a function, as in 2k (default: no limit)");
  options.flag("--no-guards", invocation.noGuards, "Try only the hints that a pragma can spell");
  addIgnoreOutput(options, invocation);
}

void addSearchOptions(Options &options, Invocation &invocation) {
  options.heading("Steer the search");
  options.value("--budget", invocation.budget, "TIME",
                "The time for the whole command (default: 10s for each function or nest of a FILE; for a "
                "program, 2m and 60 of its runs)");
  options.flag("--retune", invocation.retune,
               "Search again even if the answer is stored, and let --apply replace its earlier pragmas");
  options.repeatable("--try", invocation.tries, "HINT",
                     "Also time this hint, given as clauses, LLVM metadata or Julia's loopinfo");
  options.flag("--exhaustive", invocation.exhaustive,
               "Try the whole search space, which may need a larger budget");
  options.flag("--detach", invocation.detach, "Print a job's id for `looptune wait`, and return");
}

void addReportOptions(Options &options, Invocation &invocation) {
  options.heading("See more");
  addVerbose(options, invocation);
  options.value("--report", invocation.report, "FILE", "Also write the report as one HTML page");
  addJson(options, invocation);
  addFormat(options, invocation);
  options.parser().get_option("--json")->excludes("--diff", "--format");
  addSpelling(options, invocation);
  options.value("--benchmark-out", invocation.benchmarkOut, "FILE",
                "Write the deciding samples in Google Benchmark's JSON");
  options.flag("--time-report", invocation.timeReport, "Show where the tuning's own time went");
  options.choices("--trace", invocation.trace, "STAGE", Words(stageNames.begin(), stageNames.end()),
                  "Print a stage's decisions on standard error");
}

void addClusterOptions(Options &options, Invocation &invocation) {
  options.heading("Tune on a Slurm cluster");
  addSlurmSwitches(options, invocation, "Time on the cluster's nodes. FILE may then be several");
  options.repeatable("--partition", invocation.partitions, "NAME,...", "Tune for the CPU of each of these")
      ->excludes("--no-slurm");
  options
      .repeatable("--slurm-option", invocation.slurmOptions, "WORD",
                  "Give sbatch one more word, as in --slurm-option=--account=x")
      ->excludes("--no-slurm");
  options.value(onNodeOption, invocation.onNode, "FILE", "")->group("");
}

void addTune(CommandTable &table, Invocation &invocation) {
  Options options = table.add(
      {.name = "tune",
       .task = findingHints,
       .summary = "Time hints on the loops of a file or a program, and report the best",
       .usages = {"FILE [OPTIONS] [-- COMPILER FLAGS]", "[OPTIONS]"},
       .details = {whereFlagsComeFrom, "With no FILE, it tunes the program that `looptune record` ran, and "
                                       "writes the winners into looptune.lock."},
       .examples = {{"Tune a file's loops at your real size, and keep the winners",
                     "looptune tune blur.c --arg width=640 --write-lock -- -O2"},
                    {"Tune a one-file program on a run of its main", "looptune tune sim.c --run='1000 20'"},
                    {"Tune the program that was recorded", "looptune tune --report page.html"}},
       .action = [&table](const Invocation &typed) {
         const CLI::App &parser = *table.top().parser().get_subcommand("tune");
         return tuneAnything(withClusterSettings(typed),
                             [&](const char *option) { return parser.count(option) > 0; });
       }});
  options.operands("FILE", invocation.files);
  addSourceOptions(options, invocation);
  options.repeatable("--link", invocation.links, "FILE",
                     "A source, object or static library that defines what FILE only declares");
  addInputOptions(options, invocation);
  addResultOptions(options, invocation);
  addPermissionOptions(options, invocation);
  addSearchOptions(options, invocation);
  addReportOptions(options, invocation);
  addClusterOptions(options, invocation);
}

void addExplain(CommandTable &table, Invocation &invocation) {
  Options options =
      table.add({.name = "explain",
                 .task = findingHints,
                 .summary = "Say what holds a file's loops back, without running them",
                 .usages = {"FILE [OPTIONS] [-- COMPILER FLAGS]"},
                 .details = {whereFlagsComeFrom},
                 .examples = {{"Describe the loop at line 12", "looptune explain blur.c --line 12 -- -O2"}},
                 .action = explain});
  options.operand("FILE", invocation.file)->required();
  addSourceOptions(options, invocation);
  options.value("--budget", invocation.budget, "TIME",
                "The time for the whole command (default: 1m for each function)");
  options.heading("See more");
  options.flag("--plan", invocation.plan, "Also show each nest's best plans, by their estimated cost");
  addJson(options, invocation);
}

void addRecord(CommandTable &table, Invocation &invocation) {
  Options options = table.add(
      {.name = "record",
       .task = findingHints,
       .summary = "Run a program, and keep calls of its hot loops for `tune`",
       .usages = {"[OPTIONS] -- COMMAND..."},
       .details = {"The program must have been built through `looptune cc`. COMMAND is run several times, "
                   "and only the last run, of your own program, changes your files. Record once for each "
                   "workload, and then run `looptune tune`."},
       .examples = {{"Add a workload", "looptune record -- ./app input.png"}},
       .action = [](Invocation typed) {
         typed.workload = typed.compile.flags.value_or(Words());
         return recordWorkload(typed);
       }});
  options.flag("--reset", invocation.reset, "Forget the workloads that were recorded before");
  options.repeatable("--program", invocation.programs, "FILE",
                     "An executable that the workload runs, in place of those that it names or all of the "
                     "build's");
  addExitStatus(options, invocation);
  addName(options, invocation);
  addBuildFolder(options, invocation);
  addLock(options, invocation);
  addSlurmSwitches(options, invocation,
                   "Only note the workload, for `tune --slurm` to record on the cluster");
}

/// The `looptune` executable runs `cc` and `cargo` itself, so these entries are only for the help.
void addLauncher(CommandTable &table) {
  Options cargo = table.add(
      {.name = "cargo",
       .task = usingHints,
       .summary = "Run cargo with the hints of looptune.lock",
       .usages = {"ARGS..."},
       .details = {"It also notes each crate for `looptune record`. With rustc-wrapper = \"looptune\" under "
                   "[build] in .cargo/config.toml, plain cargo does the same. For one file, use `looptune cc "
                   "rustc`."},
       .examples = {{"Build a project", "looptune cargo build --release"}},
       .action = [](const Invocation &) -> ExitStatus {
         throw CommandError("cargo must come first", ExitStatus::Usage);
       }});
  cargo.passOnTheRest();
  Options options = table.add(
      {.name = "cc",
       .task = usingHints,
       .summary = "Run a compiler with the hints of looptune.lock",
       .usages = {"[OPTIONS] [LAUNCHER...] COMPILER ARGS..."},
       .details = {"Compile and link through it. It also notes each command for `looptune record`. A "
                   "launcher such as ccache goes after it. Where a compiler must be one word, use "
                   "looptune-" CLANG ", or any link to looptune that is named looptune-COMPILER."},
       .examples = {{"Compile one file", "looptune cc " CLANG " -O2 -c blur.c"},
                    {"Build a project", "make CC='looptune cc " CLANG "'"}},
       .action = [](const Invocation &) -> ExitStatus {
         throw CommandError("cc must come first", ExitStatus::Usage);
       }});
  const auto describe = [&](const char *name, const char *word, const char *help) {
    options.parser().add_option(name)->description(help)->type_name(word);
  };
  describe("--lock", "FILE", "The lock, in place of the nearest at or above the source or this folder");
  describe("--state", "DIR", "Where commands are noted, in place of .looptune in this folder");
  describe("--compiler", "WORD", "The argument that is the compiler, if its name does not show that");
  describe("--target", "NAME", "Warn when this program is linked and no entry of the lock applies to it");
  options.passOnTheRest();
}

void addVerify(CommandTable &table, Invocation &invocation) {
  Options options = table.add(
      {.name = "verify",
       .task = usingHints,
       .summary = "Time the build on disk against a plain one, and compare outputs",
       .details = {"It runs the recorded workloads, and needs no daemon. It exits with 1 if the outputs "
                   "differ, even by a reordering that you allowed, or if a workload is surely over 2% "
                   "slower. It refuses a binary that is older than its sources or the lock."},
       .examples = {{"Confirm the gain after a build with the lock", "looptune verify"}},
       .action = verifyRecorded});
  options.value("--budget", invocation.budget, "TIME", "The time for all the runs");
  addIgnoreOutput(options, invocation);
  addJson(options, invocation);
  addName(options, invocation);
  addBuildFolder(options, invocation);
  addLock(options, invocation);
}

void addCheck(CommandTable &table, Invocation &invocation) {
  Options options = table.add(
      {.name = "check",
       .task = usingHints,
       .summary = "Fail if looptune.lock does not fit the source or the build",
       .usages = {"[OPTIONS] [-- COMPILER FLAGS]"},
       .details = {"It times nothing, and so suits CI. It exits with 1 if an entry is stale, if none is for "
                   "this build, or if the built files do not have the lock's entries. Without a build, it "
                   "finds the compiler flags as `looptune tune FILE` does."},
       .examples = {{"Check the lock after a build", "looptune check -p build"}},
       .action = checkLock});
  options.flag("--here", invocation.mustApply, "Also fail if all the entries are for other CPUs");
  addFormat(options, invocation);
  addBuildFolder(options, invocation);
  addLock(options, invocation);
}

void addLockCommands(CommandTable &table, Invocation &invocation) {
  Options apply = table.add(
      {.name = "apply",
       .task = usingHints,
       .summary = "Turn the entries of looptune.lock into pragmas, where it can",
       .details = {"An entry that becomes a pragma leaves the lock. The others stay, each with its reason."},
       .examples = {{"See the edits without making them", "looptune apply --diff"}},
       .action = applyLock});
  apply.flag("--diff", invocation.diff, "Print a patch, and change nothing");
  addBuildFolder(apply, invocation);
  addLock(apply, invocation);

  const Example example{"Merge the locks of two machines",
                        "looptune lock merge zen.lock xeon.lock -o looptune.lock"};
  const Options lock = table.add({.name = "lock",
                                  .task = usingHints,
                                  .summary = "Merge lock files",
                                  .usages = {"COMMAND ..."},
                                  .examples = {example}});
  Options merge = table.add(
      lock, {.name = "merge",
             .task = subcommands,
             .summary = "Merge locks from several machines, or from two branches",
             .usages = {"FILE... [OPTIONS]"},
             .details = {"It names each entry that it drops, replaces or marks for one CPU, and exits with "
                         "1 after a conflict."},
             .examples = {example},
             .action = mergeLockFiles});
  merge.operands("FILE", invocation.files)->required();
  merge.value("--base", invocation.base, "FILE",
              "The lock that they were all changed from. An entry that one side removed then goes");
  merge.value("-o,--output", invocation.output, "FILE", "Write here, and not to standard output");
}

void addJobCommands(CommandTable &table, Invocation &invocation) {
  Options jobs = table.add({.name = "jobs",
                            .task = followingJobs,
                            .summary = "List the jobs of the daemon and on the cluster",
                            .examples = {{"See what `tune --detach` has started", "looptune jobs"}},
                            .action = listJobs});
  addJson(jobs, invocation);
  Options wait = table.add({.name = "wait",
                            .task = followingJobs,
                            .summary = "Wait for a job, and print its answer",
                            .usages = {"JOB [OPTIONS]"},
                            .examples = {{"Collect a cluster's results", "looptune wait slurm-3f2a9c01de"}},
                            .action = waitForJob});
  wait.operand("JOB", invocation.job)->required();
  addVerbose(wait, invocation);
  addSpelling(wait, invocation);
  addJson(wait, invocation);
  table
      .add({.name = "cancel",
            .task = followingJobs,
            .summary = "Cancel a job, and store what it has finished",
            .usages = {"JOB"},
            .examples = {{"End a cluster's tasks", "looptune cancel slurm-3f2a9c01de"}},
            .action = cancelJob})
      .operand("JOB", invocation.job)
      ->required();
}

void addDaemonCommands(CommandTable &table, Invocation &invocation) {
  Options check = table.add({.name = "doctor",
                             .task = lookingAfter,
                             .summary = "Try the compiler, the daemon, its sandbox and its timing noise",
                             .examples = {{"Test a new installation", "looptune doctor"}},
                             .action = doctor});
  addCompiler(check, invocation);

  const Example example{"See whether it runs, and what it is doing", "looptune daemon status"};
  const Options daemon = table.add({.name = "daemon",
                                    .task = lookingAfter,
                                    .summary = "Start, stop or inspect looptuned",
                                    .usages = {"COMMAND ..."},
                                    .details = {"Other commands start the daemon when they need it."},
                                    .examples = {example}});
  table.add(daemon, {.name = "start",
                     .task = subcommands,
                     .summary = "Start the daemon, unless it runs",
                     .usages = {""},
                     .examples = {{"Start it ahead of the first request", "looptune daemon start"}},
                     .action = startDaemon});
  table.add(daemon, {.name = "stop",
                     .task = subcommands,
                     .summary = "Cancel the daemon's jobs, and stop it",
                     .usages = {""},
                     .examples = {{"Stop it before it has been idle for long", "looptune daemon stop"}},
                     .action = stopDaemon});
  Options status = table.add(daemon, {.name = "status",
                                      .task = subcommands,
                                      .summary = "Show the queue, hit rate, CPU, versions and sandbox",
                                      .details = {"It exits with 3 if no daemon runs."},
                                      .examples = {example},
                                      .action = showDaemon});
  addJson(status, invocation);
}

void addStoreFilters(Options &options, Invocation &invocation) {
  options.repeatable("--function", invocation.functions, "NAME", "Only functions of this name")->expected(1);
  options.flag("--winners", invocation.winnersOnly, "Only answers with a winner");
}

void addStoreCommands(CommandTable &table, Invocation &invocation) {
  const Example example{"List what has won so far", "looptune db list --winners"};
  const Options db = table.add({.name = "db",
                                .task = lookingAfter,
                                .summary = "List, export, import or prune the stored answers",
                                .usages = {"COMMAND ..."},
                                .examples = {example}});
  Options list = table.add(db, {.name = "list",
                                .task = subcommands,
                                .summary = "Print one line for each stored answer",
                                .examples = {example},
                                .action = listStore});
  addStoreFilters(list, invocation);
  addJson(list, invocation);

  Options show = table.add(
      db,
      {.name = "show",
       .task = subcommands,
       .summary = "Print one answer in full",
       .usages = {"KEY [OPTIONS]"},
       .details = {"Its source locations are those of the request that it first answered."},
       .examples = {{"Show an answer whose key `db list` gave", "looptune db show 3f1c9a0be27d4418c05a7e92"}},
       .action = showStored});
  show.operand("KEY", invocation.key)->required();
  addSpelling(show, invocation);
  addJson(show, invocation);

  Options exporting = table.add(db, {.name = "export",
                                     .task = subcommands,
                                     .summary = "Write the answers to a file, or to standard output",
                                     .usages = {"[FILE] [OPTIONS]"},
                                     .examples = {{"Save the winners for another machine",
                                                   "looptune db export winners.jsonl --winners"}},
                                     .action = exportStore});
  exporting.operand("FILE", invocation.file);
  addStoreFilters(exporting, invocation);

  table
      .add(db, {.name = "import",
                .task = subcommands,
                .summary = "Merge an export into the store",
                .usages = {"FILE"},
                .details = {"Nothing is merged unless all of FILE can be read. Of two answers with one key, "
                            "a final one wins, and then the later. If it is interrupted, run it again."},
                .examples = {{"Take another machine's winners", "looptune db import winners.jsonl"}},
                .action = importStore})
      .operand("FILE", invocation.file)
      ->required();

  table
      .add(db, {.name = "prune",
                .task = subcommands,
                .summary = "Remove old answers that have no winner",
                .examples = {{"Keep only the last week's", "looptune db prune --older-than 7d"}},
                .action = pruneStore})
      .value("--older-than", invocation.olderThan, "TIME", "The least age to remove (default 30d; 0 is all)");
}

void addCommandsForPrograms(CommandTable &table, Invocation &invocation) {
  table
      .add({.name = "request",
            .task = otherPrograms,
            .summary = "Send a TuneRequest in JSON, and print the Answer",
            .usages = {"FILE"},
            .details = {"The messages are those of looptune/v1/service.proto."},
            .examples = {{"Tune what a script has prepared", "looptune request kernel.json"}},
            .action = sendRequest})
      .operand("FILE", invocation.file)
      ->required();
  table.add({.name = "judge", .summary = "For the Julia package", .action = serveJudge});
  table.add({.name = "sample", .summary = "For the ranks of a workload", .action = sampleAsRank});
  table.add({.name = "task", .summary = "For the batch script", .action = runAsTask});
}

/// Every command, with options that are read into `invocation`.
struct CommandLine {
  Invocation invocation;
  CommandTable table{
      {.name = "looptune",
       .summary = "Find the hints that make hot loops fastest on this CPU, with the same results",
       .usages = {"COMMAND [OPTIONS]", "COMMAND --help"},
       .examples = {{"Tune the loops of one file", "looptune tune blur.c --arg width=640"},
                    {"Tune a program that `looptune cc` built, on its real data",
                     "looptune record -- ./app input.png && looptune tune"}}}};

  CommandLine() {
    Options options = table.top();
    options.parser().set_version_flag("--version", LOOPTUNE_VERSION, "Print the version");
    options.value("--server", invocation.server, "ADDRESS", "Use another daemon, by its socket or HOST:PORT")
        ->envname("LOOPTUNE_SERVER");
    options.value("--tls", invocation.tls, "DIR", "The folder of ca.pem, cert.pem and key.pem for HOST:PORT")
        ->envname("LOOPTUNE_TLS");
    addTune(table, invocation);
    addRecord(table, invocation);
    addExplain(table, invocation);
    addLauncher(table);
    addVerify(table, invocation);
    addCheck(table, invocation);
    addLockCommands(table, invocation);
    addJobCommands(table, invocation);
    addDaemonCommands(table, invocation);
    addStoreCommands(table, invocation);
    addCommandsForPrograms(table, invocation);
  }
};

} // namespace

std::function<ExitStatus()> parseCommandLine(const Words &words) {
  const auto line = std::make_shared<CommandLine>();
  Invocation &invocation = line->invocation;
  const auto end = std::ranges::find(words, "--");
  if (end != words.end())
    invocation.compile.flags.emplace(end + 1, words.end());
  invocation.typed.assign(words.begin(), end);
  const CommandTable::Action action = line->table.parse(invocation.typed);
  if (!invocation.files.empty())
    invocation.file = invocation.files[0];
  if (invocation.emit.empty() && !invocation.file.empty() &&
      (isIr(invocation.file) || isFortran(invocation.file)))
    invocation.emit = isIr(invocation.file) ? "llvm" : "fortran";
  if (invocation.emit.empty() && isRust(invocation.file))
    invocation.emit = "lock";
  return [line, action] { return action(line->invocation); };
}

CommandHelp describeCommands() {
  return CommandLine().table.describe();
}

} // namespace looptune
