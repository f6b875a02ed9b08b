#include "client/cli/report/reports.h"
#include "client/display/phrases.h"

#include <absl/strings/str_format.h>

namespace looptune {

std::string clusterReport(const v1::ClusterReport &report, const TextStyle &style) {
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
      text += textReport(answer, style) + "\n";
    if (v1::ProgramReport program = partition.program(); partition.has_program()) {
      // The partitions' locks are merged into one, which is reported once.
      program.mutable_lock()->clear_file();
      text += programReport(program, style.emit) + "\n";
    }
  }
  return report.has_lock() ? text + describeLockUpdate(report.lock()) : text;
}

} // namespace looptune
