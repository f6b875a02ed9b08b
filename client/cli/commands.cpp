#include "client/cli/commands.h"

#include "client/cli/apply.h"
#include "client/cli/files.h"
#include "client/cli/report/progress_bar.h"
#include "client/cli/report/reports.h"
#include "client/cli/report/words.h"
#include "client/cli/values.h"
#include "looptune/client.h"
#include "passes/hint/spelling.h"
#include "proto/deadline.h"
#include "proto/hint_codec.h"
#include "proto/home.h"

#include <absl/strings/str_format.h>
#include <google/protobuf/util/json_util.h>

#include <iostream>
#include <unistd.h>

namespace looptune {
namespace {

template <typename T>
T valueOf(absl::StatusOr<T> result, const std::string &subject = "") {
  if (result.ok())
    return std::move(*result);
  const absl::Status &status = result.status();
  const std::string message(status.message());
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status))
    throw CommandError(message, ExitStatus::NoDaemon);
  if (absl::IsCancelled(status))
    throw CommandError("the daemon was stopped during the job", ExitStatus::NoDaemon);
  throw CommandError(subject.empty() ? message : subject + ": " + message);
}

void printJson(const google::protobuf::Message &message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  std::string text;
  if (const auto status = google::protobuf::util::MessageToJsonString(message, &text, options); !status.ok())
    throw CommandError("cannot write JSON: " + status.ToString());
  std::cout << text;
}

CompiledFile compileFile(const Invocation &invocation) {
  CompiledFile compiled({invocation.file, invocation.compile}, invocation.links);
  compiled.kernel.mutable_functions()->Add(invocation.functions.begin(), invocation.functions.end());
  compiled.kernel.set_line(invocation.line);
  return compiled;
}

void noteCompilation(const Compilation &compilation, v1::Answer &answer) {
  v1::Compilation &out = *answer.mutable_compilation();
  out.set_compiler(compilation.compiler);
  out.mutable_flags()->Add(compilation.flags.begin(), compilation.flags.end());
  out.set_origin(compilation.origin);
  answer.mutable_notes()->Add(compilation.notes.begin(), compilation.notes.end());
}

/// Errors go to standard error in every format, so that a script's log shows them.
ExitStatus reportErrors(const v1::Answer &answer) {
  ExitStatus status = ExitStatus::Answered;
  for (const v1::FunctionReport &function : answer.functions())
    if (function.has_error()) {
      std::cerr << printable("looptune: error: " + function.name() + ": " + function.error().message())
                << "\n";
      status = ExitStatus::Failed;
    }
  return status;
}

v1::TuneRequest requestFrom(const Invocation &invocation) {
  v1::TuneRequest request;
  for (v1::Workload &workload : parseWorkloads(invocation.arguments))
    *request.add_workloads() = std::move(workload);
  request.mutable_allow()->set_reassoc(std::ranges::count(invocation.allow, "reassoc") > 0);
  request.mutable_allow()->set_ivdep(std::ranges::count(invocation.allow, "ivdep") > 0);
  if (invocation.budget)
    request.set_budget_seconds(parseSeconds("--budget", *invocation.budget));
  if (invocation.tolerance)
    request.set_tolerance(parseFraction("--tolerance", *invocation.tolerance));
  if (invocation.minGain)
    request.set_min_gain(parseFraction("--min-gain", *invocation.minGain));
  request.set_retune(invocation.retune);
  request.set_exhaustive(invocation.exhaustive);
  request.set_with_assembly(!invocation.report.empty());
  try {
    for (const std::string &hint : invocation.tries)
      *request.add_tries() = encode(parseHint(hint));
  } catch (const HintError &error) {
    throw CommandError(std::string("--try: ") + error.what(), ExitStatus::Usage);
  }
  if ((invocation.apply || invocation.diff) && isIr(invocation.file))
    throw CommandError("--apply and --diff edit C and C++ only; --emit llvm prints the metadata for IR",
                       ExitStatus::Usage);
  for (const std::string &output : {invocation.report, invocation.benchmarkOut})
    if (std::error_code ignored; std::filesystem::equivalent(output, invocation.file, ignored))
      throw CommandError("writing " + output + " would overwrite the file that is tuned", ExitStatus::Usage);
  return request;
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

void addPhase(v1::Answer &answer, const char *name, double seconds) {
  v1::PhaseTime &phase = *answer.add_phases();
  phase.set_name(name);
  phase.set_seconds(seconds);
}

absl::StatusOr<Client> connect(const Invocation &invocation, bool start) {
  return Client::connect({.server = invocation.server, .start = start});
}

ExitStatus printStatus(const Invocation &invocation, const Client &client) {
  const v1::DaemonStatus status = valueOf(client.status());
  if (invocation.json)
    printJson(status);
  else
    std::cout << absl::StrFormat(
        "looptuned %s is running: pid %d, up %.0f s, %d jobs\nsocket: %s\nstore: %s (%d answers)\n",
        status.version(), status.pid(), status.uptime_seconds(), status.jobs(), client.socket(),
        status.database(), status.stored_answers());
  return ExitStatus::Answered;
}

} // namespace

ExitStatus tune(const Invocation &invocation) {
  const Stopwatch total;
  v1::TuneRequest request = requestFrom(invocation);
  const CompiledFile compiled = compileFile(invocation);
  const double compileSeconds = total.seconds();
  const Client client = valueOf(connect(invocation, true));
  *request.mutable_kernel() = compiled.kernel;
  // The budget is the whole command's. Applying takes a parse and a full compile.
  const bool edits = invocation.apply || invocation.diff;
  if (invocation.budget)
    request.set_budget_seconds(
        std::max(request.budget_seconds() - total.seconds() - (edits ? 3 * compileSeconds : 0), 1e-3));

  v1::Answer answer;
  {
    ProgressBar bar;
    answer = valueOf(client.tune(request, [&](const v1::Progress &progress) { bar.show(progress); }),
                     invocation.file);
  }
  noteCompilation(compiled.compilation, answer);
  addPhase(answer, "compile the source", compileSeconds);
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
  attempt(!invocation.report.empty(), [&] { writeFile(invocation.report, htmlReport(answer)); });
  attempt(!invocation.benchmarkOut.empty(),
          [&] { writeFile(invocation.benchmarkOut, benchmarkJson(answer)); });
  attempt(edits, [&] {
    const Stopwatch watch;
    const Patch patch(compiled, answer, invocation.retune);
    if (invocation.diff)
      std::cout << patch.diff();
    else if (!patch.write(answer))
      failures.emplace_back("not every file could be written");
    addPhase(answer, "edit and confirm the source", watch.seconds());
  });

  const int stream = invocation.diff ? STDERR_FILENO : STDOUT_FILENO;
  if (invocation.json)
    printJson(answer);
  else
    (invocation.diff ? std::cerr : std::cout) << textReport(
        answer, {.emit = invocation.emit, .terminal = isatty(stream) != 0, .diff = invocation.diff});
  std::cout.flush();
  if (invocation.timeReport)
    std::cerr << timeReport(answer, total.seconds());
  for (const std::string &failure : failures)
    std::cerr << "looptune: error: " << failure << "\n";
  const ExitStatus status = reportErrors(answer);
  return failures.empty() ? status : ExitStatus::Failed;
}

ExitStatus explain(const Invocation &invocation) {
  const CompiledFile compiled = compileFile(invocation);
  v1::Answer answer = valueOf(valueOf(connect(invocation, true)).explain(compiled.kernel), invocation.file);
  noteCompilation(compiled.compilation, answer);
  if (invocation.json)
    printJson(answer);
  else
    std::cout << explanation(answer) << std::flush;
  return reportErrors(answer);
}

ExitStatus startDaemon(const Invocation &invocation) {
  return printStatus(invocation, valueOf(connect(invocation, true)));
}

ExitStatus showDaemon(const Invocation &invocation) {
  return printStatus(invocation, valueOf(connect(invocation, false)));
}

ExitStatus stopDaemon(const Invocation &invocation) {
  const absl::StatusOr<Client> client = connect(invocation, false);
  if (const absl::Status stopped = client.ok() ? client->stopDaemon() : absl::OkStatus(); !stopped.ok())
    throw CommandError(std::string(stopped.message()));
  std::cout << (client.ok() ? "looptuned has stopped\n" : "looptuned is not running\n");
  return ExitStatus::Answered;
}

} // namespace looptune
