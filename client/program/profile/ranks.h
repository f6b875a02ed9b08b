// The ranks of a parallel program may run on any host of a job. Each one traces itself
// (client/record/rank.cpp), and leaves its samples in a folder that all the hosts share.
#pragma once

#include "client/program/build/builder.h"
#include "client/program/profile/profiler.h"
#include "client/program/view/layout.h"
#include "support/strings.h"

namespace looptune {

/// Whether the command starts with srun, mpirun or the like.
bool launchesRanks(const Words &command);

/// Leaves the ranks their instructions in the folder. Returns the files that lead the build's binaries to it,
/// since a launcher may pass on no variable.
Entries prepareRanks(const std::filesystem::path &folder, const Build &build, const Tracing &tracing);
/// Adds the samples that ranks have left in the folder.
void collectRanks(const std::filesystem::path &folder, Samples &samples);

/// `looptune sample`: runs one rank under the profiler, and returns its wait status. The first word is the
/// folder.
int sampleRank(const Words &words);

} // namespace looptune
