// The reports that present an answer: as text, as HTML and as Google Benchmark JSON.
#pragma once

#include "looptune/v1/cluster.pb.h"

namespace looptune {

struct TextStyle {
  /// How hints are spelled: pragma, fortran, llvm or julia.
  std::string emit;
  /// Adds the heat map, and colour unless NO_COLOR is set.
  bool terminal = false;
  /// The edits went into a patch and not into files.
  bool diff = false;
  /// The command that was typed, less what writes files: up to its `--`, and from there on.
  std::string command;
  std::string flags;
};

std::string textReport(const v1::Answer &answer, const TextStyle &style);
std::string programReport(const v1::ProgramReport &report, const std::string &emit);
std::string verificationReport(const v1::ProgramReport &report);
std::string clusterReport(const v1::ClusterReport &report, const TextStyle &style);
std::string describeLockUpdate(const v1::LockUpdate &lock);
std::string timeReport(const google::protobuf::RepeatedPtrField<v1::PhaseTime> &phases, double totalSeconds);
std::string explanation(const v1::Answer &answer);
/// Reads the loops' source files, in order to quote them.
std::string htmlReport(const v1::Answer &answer);
std::string htmlReport(const v1::ProgramReport &report, const std::string &emit);
std::string benchmarkJson(const v1::Answer &answer);

} // namespace looptune
