// looptune doctor: tries each part that tuning depends on.
#include "client/cli/session.h"
#include "client/display/phrases.h"
#include "client/toolchain/driver.h"
#include "proto/verdicts.h"
#include "support/installation.h"
#include "support/race/statistics.h"

#include <absl/strings/str_format.h>

#include <iostream>

namespace looptune {
namespace {

/// Compiled without vectorisation, this loop always has a finalist, so an experiment with a control is run.
constexpr const char *sample =
    "void looptune_doctor(short *a) { for (int i = 0; i < 2048; i++) a[i] ^= 3; }\n";

struct Finding {
  std::string text;
  bool warns = false;
};

Finding checkPlugin(const Compilation &compilation) {
  const std::filesystem::path plugin = libraryFile("LoopTunePasses.so");
  const Process::Result result =
      compilation.start({"-fpass-plugin=" + plugin.string(), "-c", "-o", "/dev/null"}).wait();
  if (result.status != 0)
    throw CommandError(compilation.compiler + " cannot load " + plugin.string() + ": " + result.errors);
  return {plugin.string() + " loads"};
}

Finding checkNoise(const Client &client, const v1::Kernel &kernel) {
  v1::TuneRequest request;
  *request.mutable_kernel() = kernel;
  request.set_retune(true);
  const v1::Answer answer = valueOf(client.tune(request));
  if (answer.functions().empty() || answer.functions(0).samples_size() < 2)
    throw CommandError("a sample loop could not be timed" +
                       (answer.functions().empty() ? "" : ": " + answer.functions(0).error().message()));
  const auto &series = answer.functions(0).samples();
  const Speedup control =
      estimateSpeedup(logRatios(series[0].nanoseconds_per_call(), series[1].nanoseconds_per_call()), 1);
  const bool noisy = std::max(control.high, 1 / control.low) > 1 + defaultMinGain;
  return {absl::StrFormat("the same code, timed against itself, gives %s%s", describeSpeedup(encode(control)),
                          noisy ? "; small gains will be missed, so stop other work on the daemon's machine"
                                : ""),
          noisy};
}

} // namespace

ExitStatus doctor(const Invocation &invocation) {
  ExitStatus status = ExitStatus::Answered;
  const auto check = [&](const char *part, const std::function<Finding()> &attempt) {
    Finding finding;
    const char *grade = "failed";
    try {
      finding = attempt();
      grade = finding.warns ? "warning" : "ok";
    } catch (const CommandError &error) {
      finding.text = error.what();
      status = ExitStatus::Failed;
    }
    std::cout << printable(absl::StrFormat("%-7s  %-8s  %s\n", grade, part, finding.text)) << std::flush;
  };

  const ScratchFolder folder;
  writeFile(folder.path() / "doctor.c", sample);
  std::optional<CompiledFile> compiled;
  check("compiler", [&] {
    compiled.emplace(CompiledFile::make(Compilation::find(
        folder.path() / "doctor.c", {.flags = Words{"-O2", "-fno-vectorize", "-fno-slp-vectorize"},
                                     .compiler = invocation.compile.compiler})));
    const Compilation &compilation = compiled->compilation;
    const std::string version = runProcess({{compilation.compiler, "--version"}}).output;
    return compilation.notes.empty() ? Finding{version.substr(0, version.find('\n'))}
                                     : Finding{compilation.notes[0], true};
  });
  if (compiled)
    check("plugin", [&] { return checkPlugin(compiled->compilation); });

  std::optional<Client> client;
  check("daemon", [&] {
    const v1::DaemonStatus &daemon = client.emplace(valueOf(connect(invocation, true))).daemon();
    return Finding{absl::StrFormat("looptuned %s on %s, with LLVM %s, on %s", daemon.version(),
                                   client->address(), daemon.machine().llvm_version(),
                                   daemon.machine().cpu()),
                   client->daemonIsOlder()};
  });
  if (!client)
    return status;
  check("store", [&] {
    const v1::DaemonStatus daemon = valueOf(client->status());
    if (!daemon.store_error().empty())
      throw CommandError(daemon.store_error());
    return Finding{absl::StrFormat("%s has %d answers", daemon.database(), daemon.stored_answers())};
  });
  check("sandbox", [&] {
    if (!client->daemon().sandbox().problem().empty())
      throw CommandError(describeSandbox(client->daemon().sandbox()));
    return Finding{describeSandbox(client->daemon().sandbox())};
  });
  if (compiled)
    check("timing", [&] { return checkNoise(*client, compiled->kernel); });
  return status;
}

} // namespace looptune
