#include "client/cli/commands.h"

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <iostream>

namespace looptune {
namespace {

CLI::Option *addRepeatable(CLI::App &command, const char *name, Words &values, const char *type,
                           const char *help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

void addOptional(CLI::App &command, const char *name, std::optional<std::string> &value, const char *type,
                 const char *help) {
  command.add_option_function<std::string>(
             name, [&value](const std::string &text) { value = text; }, help)
      ->type_name(type);
}

void addSourceOptions(CLI::App &command, Invocation &invocation) {
  command.add_option("FILE", invocation.file, "C, C++, .ll or .bc")->required()->type_name("");
  addRepeatable(command, "--function", invocation.functions, "NAME", "Only this function; repeatable");
  command.add_option("--line", invocation.line, "Only the innermost loop that covers this line")
      ->check(CLI::Range(1U, 1U << 30).description(""))
      ->type_name("N");
  command.add_option("-p", invocation.compile.database, "The folder of compile_commands.json")
      ->type_name("DIR");
  command.add_option("--compiler", invocation.compile.compiler, "The clang 22 to compile with")
      ->envname("LOOPTUNE_CLANG")
      ->type_name("PATH");
  command.add_flag("--json", invocation.json, "Print the answer as JSON");
  command.footer("Compiler flags go after --. Without them: compile_commands.json, else -O3 -march=native.");
}

void addTuneOptions(CLI::App &command, Invocation &invocation) {
  addRepeatable(command, "--arg", invocation.arguments, "NAME=VALUE",
                "Set an input: N, LOW..HIGH, @FILE, or a list for several workloads");
  addRepeatable(command, "--link", invocation.links, "FILE",
                "A source, object or static library that FILE needs");
  addOptional(command, "--budget", invocation.budget, "TIME",
              "For the whole command (default: 10s a function)");
  addRepeatable(command, "--allow", invocation.allow, "CLASS", "Also hints of this class: reassoc, ivdep")
      ->delimiter(',')
      ->check(CLI::IsMember({"reassoc", "ivdep"}).description(""));
  addOptional(command, "--tolerance", invocation.tolerance, "X",
              "The largest relative error under reassoc (default 0.001)");
  addOptional(command, "--min-gain", invocation.minGain, "X", "The least gain that counts (default 3%)");
  addRepeatable(command, "--try", invocation.tries, "HINT",
                "Also race this hint: pragma clauses, LLVM metadata or Julia");
  command.add_flag("--exhaustive", invocation.exhaustive, "Try the whole space");
  command.add_flag("--retune", invocation.retune, "Pass over the stored answer");
  command.add_option("--emit", invocation.emit, "Spell hints as pragma, llvm or julia")
      ->check(CLI::IsMember({"pragma", "llvm", "julia"}).description(""))
      ->type_name("FORM");
  CLI::Option *apply = command.add_flag("--apply", invocation.apply, "Write the pragmas into the source");
  command.add_flag("--diff", invocation.diff, "Print them as a patch instead")
      ->excludes(apply)
      ->excludes("--json");
  command.add_option("--report", invocation.report, "Write a self-contained HTML page")->type_name("FILE");
  command
      .add_option("--benchmark-out", invocation.benchmarkOut,
                  "Write the deciding samples as Google Benchmark JSON")
      ->type_name("FILE");
  command.add_flag("--time-report", invocation.timeReport, "Show where the time went");
}

ExitStatus run(int argc, char **argv) {
  Invocation invocation;
  char **end = std::find(argv, argv + argc, std::string_view("--"));
  if (end != argv + argc)
    invocation.compile.flags.emplace(end + 1, argv + argc);

  CLI::App app("Finds the loop hints that make a hot loop fastest on this CPU.", "looptune");
  app.set_version_flag("--version", LOOPTUNE_VERSION);
  app.add_option("--server", invocation.server, "The socket of another daemon (also LOOPTUNE_SERVER)")
      ->type_name("PATH");
  app.fallthrough()->require_subcommand(1);
  std::map<const CLI::App *, ExitStatus (*)(const Invocation &)> actions;
  const auto add = [&](CLI::App &parent, const char *name, auto action, const char *help) -> CLI::App & {
    CLI::App *command = parent.add_subcommand(name, help);
    actions[command] = action;
    return *command;
  };
  CLI::App &tuneCommand = add(app, "tune", tune, "Time hints on a file's loops, and report the best");
  addSourceOptions(tuneCommand, invocation);
  addTuneOptions(tuneCommand, invocation);
  addSourceOptions(add(app, "explain", explain, "Describe a file's loops without running them"), invocation);
  CLI::App &daemon = *app.add_subcommand("daemon", "Control looptuned")->require_subcommand(1);
  add(daemon, "start", startDaemon, "Start it, unless it runs");
  add(daemon, "stop", stopDaemon, "Cancel its jobs and stop it");
  add(daemon, "status", showDaemon, "Show whether it runs").add_flag("--json", invocation.json, "Print JSON");

  try {
    app.parse(static_cast<int>(end - argv), argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? ExitStatus::Answered : ExitStatus::Usage;
  }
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
    std::cerr << "looptune: error: " << error.what() << "\n";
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
