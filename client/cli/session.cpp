#include "client/cli/session.h"

#include "client/cli/values.h"
#include "client/display/phrases.h"
#include "passes/hint/growth.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "support/connection.h"

#include <google/protobuf/util/json_util.h>

#include <iostream>
#include <set>

namespace looptune {
namespace {

/// For a Fortran file, rewrites a hint that directives can spell into the metadata that flang makes of them.
Hint inLanguageOf(const std::string &file, const Hint &hint) {
  const std::optional<Settings> settings = exactSettings(hint);
  return isFortran(file) && settings && hasDirectives(*settings) ? toHint(*settings, Dialect::Fortran) : hint;
}

} // namespace

absl::StatusOr<Client> connect(const Invocation &invocation, bool start) {
  // gRPC would log each failure that is reported here anyway.
  setenv("GRPC_VERBOSITY", "NONE", 0);
  absl::StatusOr<Client> client =
      Client::connect({.server = invocation.server, .start = start, .tls = invocation.tls});
  if (client.ok() && start && client->daemonIsOlder())
    std::cerr << printable(
        "looptune: note: the daemon, looptuned " + client->daemon().version() +
        ", is older than this command, and is used as it is; restart it when it has no job\n");
  return client;
}

bool isRemote(const Invocation &invocation) {
  return isHostAndPort(invocation.server);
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
  for (const std::string &stage : std::set(invocation.trace.begin(), invocation.trace.end()))
    request.add_trace(stage);
  request.set_retune(invocation.retune);
  request.set_no_guards(invocation.noGuards);
  if (invocation.maxGrowth)
    request.set_max_growth_bytes(parseBytes("--max-growth", *invocation.maxGrowth));
  request.set_exhaustive(invocation.exhaustive);
  request.set_with_assembly(!invocation.report.empty());
  try {
    for (const std::string &text : invocation.tries) {
      const Hint hint = parseHint(text);
      requireWithinLimits(hint);
      *request.add_tries() = encode(inLanguageOf(invocation.file, hint));
    }
  } catch (const HintError &error) {
    throw CommandError(std::string("--try: ") + error.what(), ExitStatus::Usage);
  }
  if (invocation.diff && invocation.file.ends_with(".bc"))
    throw CommandError("--diff has no patch for bitcode; use --apply", ExitStatus::Usage);
  if (isRust(invocation.file) && (invocation.apply || invocation.diff))
    throw CommandError("Rust has no pragmas; --write-lock keeps the winners", ExitStatus::Usage);
  if (isFortran(invocation.file))
    request.set_language(v1::TuneRequest::FORTRAN);
  for (const std::string &output : {invocation.report, invocation.benchmarkOut})
    if (isSameFile(output, invocation.file))
      throw CommandError("writing " + output + " would overwrite the file that is tuned", ExitStatus::Usage);
  return request;
}

void say(const std::string &text) {
  std::cerr << printable("looptune: " + text) << "\n";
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

} // namespace looptune
