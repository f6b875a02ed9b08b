#include "client/cli/report/findings.h"
#include "client/display/phrases.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {
namespace {

std::vector<Finding> findingsOf(const v1::ClusterReport &report, const TextStyle &style) {
  std::vector<Finding> findings;
  for (const v1::PartitionReport &partition : report.partitions()) {
    const auto add = [&](const auto &answer) {
      for (Finding &finding : findingsOf(Overview::of(answer, style), style.verbose))
        findings.emplace_back(std::move(finding)).text.insert(0, "on " + partition.partition() + ": ");
    };
    std::ranges::for_each(partition.answers(), add);
    if (partition.has_program())
      add(partition.program());
  }
  return findings;
}

} // namespace

std::string clusterReport(const v1::ClusterReport &report, const TextStyle &style) {
  if (style.format != "text")
    return formatFindings(findingsOf(report, style), style.format);
  std::string text;
  for (const v1::PartitionReport &partition : report.partitions()) {
    text += printable(absl::StrFormat(
        "== partition %s: %s\n", partition.partition(),
        partition.submitted() == 0 ? "nothing to submit"
                                   : absl::StrFormat("%d submitted, in %d task%s", partition.submitted(),
                                                     partition.tasks(), partition.tasks() == 1 ? "" : "s")));
    for (const std::string &note : partition.notes())
      text += printable("note: " + note + "\n");
    for (const v1::Answer &answer : partition.answers())
      text += fileReport(answer, style) + "\n";
    if (v1::ProgramReport program = partition.program(); partition.has_program()) {
      // The partitions' locks are merged into one, which is reported once.
      program.mutable_lock()->clear_file();
      text += programReport(program, style) + "\n";
    }
  }
  if (report.has_lock())
    text += printable(absl::StrCat(
        absl::StrJoin(describeLockUpdate(report.lock()), "\n"),
        report.lock().written() > 0 ? "; compile with `looptune cc` in front of the compiler" : "", "\n"));
  return text;
}

} // namespace looptune
