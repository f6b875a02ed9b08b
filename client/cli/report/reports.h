// The reports that present an answer: as text, as findings, as HTML and as Google Benchmark JSON. All but the
// last start from an Overview (overview.h).
#pragma once

#include "looptune/v1/cluster.pb.h"

namespace looptune {

struct TextStyle {
  /// text, lines or sarif.
  std::string format = "text";
  /// Adds every nest, and then each loop with its hint and its trials.
  bool verbose = false;
  /// How hints are spelled: pragma, fortran, llvm or julia.
  std::string emit;
  /// The user has asked for a spelling, so a short report has the hints too.
  bool spellsHints = false;
  /// Of the terminal, or 0 if there is none. A terminal gets wrapped lines, and colour unless NO_COLOR is
  /// set.
  unsigned columns = 0;
  /// The edits went into a patch and not into files.
  bool diff = false;
  /// The command that was typed, less what writes files: up to its `--`, and from there on. Empty if the
  /// answer is that of an earlier command.
  std::string command;
  std::string flags;
  /// The file that was tuned, as it was typed.
  std::string file;
};

std::string fileReport(const v1::Answer &answer, const TextStyle &style);
std::string programReport(const v1::ProgramReport &report, const TextStyle &style);
std::string verificationReport(const v1::ProgramReport &report);
std::string clusterReport(const v1::ClusterReport &report, const TextStyle &style);
std::string timeReport(const google::protobuf::RepeatedPtrField<v1::PhaseTime> &phases, double totalSeconds);
std::string explanation(const v1::Answer &answer);
/// Reads the loops' source files, in order to quote them.
std::string htmlReport(const v1::Answer &answer, const TextStyle &style);
std::string htmlReport(const v1::ProgramReport &report, const TextStyle &style);
std::string benchmarkJson(const v1::Answer &answer);

} // namespace looptune
