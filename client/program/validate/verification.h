// The build that is on disk, against a plain copy of it.
#pragma once

#include "client/program/profile/recordings.h"
#include "looptune/v1/program.pb.h"
#include "support/deadline.h"

namespace looptune {

struct VerifiedBuild {
  /// It has the workloads, the speed-up and the outputs.
  v1::ProgramReport report;
  /// Empty if the outputs are the same and the build is no slower.
  std::string failure;
};

/// The plain copy is made of today's sources, so an older build would be compared with another program.
void requireBuiltSinceEdits(const Project &project, const std::filesystem::path &lockFile);

VerifiedBuild verifyBuild(const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                          bool comparesOutputs, const Deadline &deadline);

} // namespace looptune
