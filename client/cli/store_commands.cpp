// The subcommands of `looptune db`.
#include "client/cli/export.h"
#include "client/cli/session.h"
#include "client/cli/values.h"
#include "client/display/phrases.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/files.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <iostream>

namespace looptune {
namespace {

/// Visits the stored answers that match the options. One that cannot be read is reported as an error.
ExitStatus forEachAnswer(const Invocation &invocation, bool whole,
                         const std::function<void(const v1::StoredAnswer &)> &visit) {
  v1::ListRequest request;
  request.set_function(invocation.functions.empty() ? "" : invocation.functions.back());
  request.set_winners_only(invocation.winnersOnly);
  request.set_whole(whole);
  ExitStatus outcome = ExitStatus::Answered;
  const absl::Status status =
      valueOf(connect(invocation, true)).list(request, [&](const v1::StoredAnswer &answer) {
        if (answer.report().has_error()) {
          std::cerr << "looptune: error: " << printable(answer.report().error().message()) << "\n";
          outcome = ExitStatus::Failed;
        } else {
          visit(answer);
        }
        return std::cout.good();
      });
  if (!status.ok())
    failWith(status);
  return outcome;
}

std::string summaryOf(const v1::FunctionReport &report) {
  Words hints;
  double speedup = 1;
  const bool locked = std::ranges::any_of(report.loops(), isFasterInLock);
  for (const v1::LoopReport &loop : report.loops())
    if (const v1::Verdict &verdict = locked ? lockVerdictOf(loop) : loop.verdict();
        verdict.kind() == v1::Verdict::FASTER) {
      hints.push_back(summarize(decode(verdict.annotation().hint())));
      speedup = verdict.measurement().speedup().estimate();
    }
  return (hints.empty() ? "no hint" : absl::StrFormat("%.2fx %s", speedup, absl::StrJoin(hints, "; "))) +
         (report.settled() ? "" : " (unsettled)");
}

} // namespace

ExitStatus listStore(const Invocation &invocation) {
  v1::StoredAnswers all;
  const ExitStatus outcome = forEachAnswer(invocation, false, [&](const v1::StoredAnswer &answer) {
    if (invocation.json)
      *all.add_answers() = answer;
    else
      std::cout << printable(absl::StrFormat("%s  %s  %s: %s\n", answer.key(),
                                             answer.updated_at().substr(0, 10), answer.report().name(),
                                             summaryOf(answer.report())));
  });
  if (invocation.json)
    printJson(all);
  return outcome;
}

ExitStatus showStored(const Invocation &invocation) {
  const v1::StoredAnswer stored = valueOf(valueOf(connect(invocation, true)).lookUp(invocation.key, true));
  if (invocation.json) {
    printJson(stored);
    return ExitStatus::Answered;
  }
  std::cout << printable(absl::StrFormat(
      "%s, stored %s%s\ncompiled by LLVM %s for %s\n", stored.key(), stored.updated_at(),
      stored.owner().empty() ? "" : " for " + stored.owner(), stored.machine().llvm_version(),
      stored.request().kernel().options().cpu().empty() ? "the machine"
                                                        : stored.request().kernel().options().cpu()));
  v1::Answer answer;
  answer.mutable_machine()->set_cpu(stored.machine().cpu_model());
  *answer.add_functions() = stored.report();
  Invocation inFull = invocation;
  inFull.verbose = true;
  return printAnswer(inFull, answer);
}

ExitStatus exportStore(const Invocation &invocation) {
  ExportWriter writer;
  const ExitStatus outcome =
      forEachAnswer(invocation, true, [&](const v1::StoredAnswer &answer) { writer.add(answer); });
  if (invocation.file.empty() || invocation.file == "-") {
    std::cout << writer.text();
    return outcome;
  }
  if (std::error_code ignored;
      std::filesystem::exists(invocation.file, ignored) &&
      (!isRegularFile(invocation.file) ||
       (!std::filesystem::is_empty(invocation.file, ignored) && !isExport(readFile(invocation.file)))))
    throw CommandError(invocation.file + " exists and is not an export, so it is not overwritten");
  writeAtomically(invocation.file, writer.text());
  std::cout << "exported " << writer.count() << " answers to " << invocation.file << "\n";
  return outcome;
}

ExitStatus importStore(const Invocation &invocation) {
  const std::vector<v1::StoredAnswers> batches =
      parseExport(readFile(invocation.file == "-" ? "/dev/stdin" : invocation.file), invocation.file);
  const Client client = valueOf(connect(invocation, true));
  std::uint64_t added = 0;
  std::uint64_t replaced = 0;
  std::uint64_t kept = 0;
  for (const v1::StoredAnswers &batch : batches) {
    const v1::Changes changes = valueOf(client.merge(batch));
    added += changes.added();
    replaced += changes.replaced();
    kept += changes.kept();
  }
  std::cout << absl::StrFormat("added %d answers and replaced %d; the store had %d as good\n", added,
                               replaced, kept);
  return ExitStatus::Answered;
}

ExitStatus pruneStore(const Invocation &invocation) {
  const std::chrono::duration<double> age(parseAge("--older-than", invocation.olderThan));
  const v1::Changes changes = valueOf(valueOf(connect(invocation, true)).prune(age));
  std::cout << absl::StrFormat("removed %d answers without a winner, and kept %d\n", changes.removed(),
                               changes.kept());
  return ExitStatus::Answered;
}

} // namespace looptune
