// The commands about the daemon and its jobs.
#include "client/cli/session.h"
#include "client/cluster/batch.h"
#include "client/display/phrases.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include <iostream>

namespace looptune {
namespace {

ExitStatus printStatus(const Invocation &invocation, const Client &client) {
  const v1::DaemonStatus status = valueOf(client.status());
  if (invocation.json) {
    printJson(status);
    return ExitStatus::Answered;
  }
  const std::uint64_t asked = status.functions_asked();
  std::cout << printable(absl::StrFormat(
      "looptuned %s is %s: pid %d, up %.0f s\naddress: %s\njobs: %d, of which %d queued; the bound is %d\n"
      "store: %s (%s)\nhit rate: %d of %d functions%s\nCPU: %s, %s\nLLVM: %s\nsandbox: %s\n",
      status.version(), status.draining() ? "draining" : "running", status.pid(), status.uptime_seconds(),
      client.address() +
          (client.isRemote() || status.tcp_address().empty() ? "" : " and " + status.tcp_address()),
      status.jobs(), status.queued(), status.queue_bound(), status.database(),
      status.store_error().empty() ? absl::StrFormat("%d answers", status.stored_answers())
                                   : status.store_error(),
      status.store_hits(), asked,
      asked == 0 ? "" : absl::StrFormat(" (%d%%)", 100 * status.store_hits() / asked), status.machine().cpu(),
      status.machine().cpu_model(), status.machine().llvm_version(), describeSandbox(status.sandbox())));
  return ExitStatus::Answered;
}

std::string describeState(const v1::Job &job) {
  return absl::AsciiStrToLower(v1::Job::State_Name(job.state()));
}

} // namespace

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
  // A remote daemon that cannot be reached may well be running.
  if (!client.ok() && (isRemote(invocation) || !absl::IsUnavailable(client.status())))
    failWith(client.status());
  std::cout << (client.ok() ? "looptuned has stopped\n" : "looptuned is not running\n");
  return ExitStatus::Answered;
}

ExitStatus listJobs(const Invocation &invocation) {
  v1::JobList list = valueOf(valueOf(connect(invocation, true)).jobs());
  addBatches(list);
  if (invocation.json) {
    printJson(list);
    return ExitStatus::Answered;
  }
  constexpr auto row = "%-16s  %-9s  %7s  %-16s  %s\n";
  std::cout << (list.jobs().empty() ? "no jobs\n"
                                    : absl::StrFormat(row, "JOB", "STATE", "AGE", "CLIENT", "FUNCTION"));
  for (const v1::Job &job : list.jobs()) {
    const v1::Progress &progress = job.progress();
    const std::string doing = absl::StrFormat(": %s, %.0f%%", progress.phase(), 100 * progress.fraction());
    std::cout << printable(absl::StrFormat(
        row, job.id(), describeState(job), absl::StrFormat("%.0f s", job.age_seconds()), job.client(),
        progress.function() + (job.state() == v1::Job::RUNNING && !progress.phase().empty() ? doing : "")));
  }
  return ExitStatus::Answered;
}

ExitStatus waitForJob(const Invocation &invocation) {
  if (Batch::isId(invocation.job))
    return waitForBatch(invocation);
  const Client client = valueOf(connect(invocation, true));
  v1::Answer answer;
  {
    ProgressBar bar;
    answer =
        valueOf(client.wait(invocation.job, {[&](const v1::Progress &progress) { bar.show(progress); }}));
  }
  return printAnswer(invocation, answer);
}

ExitStatus cancelJob(const Invocation &invocation) {
  if (Batch::isId(invocation.job))
    return cancelBatch(invocation);
  const v1::Job job = valueOf(valueOf(connect(invocation, true)).cancel(invocation.job));
  std::cout << printable("job " + job.id() +
                         (job.state() == v1::Job::CANCELLED ? " is cancelled\n" : " had ended already\n"));
  return ExitStatus::Answered;
}

} // namespace looptune
