// The ranks of a parallel program may run on any host of a job. Each one samples itself
// (client/record/rank.cpp), and leaves its samples in a folder that all the hosts share.
#pragma once

#include "client/program/profile/profiler.h"
#include "support/strings.h"

namespace looptune {

/// Whether the command starts with srun, mpirun or the like.
bool launchesRanks(const Words &command);
/// The number of ranks that such a command asks for by -n or -np; 0 if it names none.
unsigned ranksAskedBy(const Words &command);

/// Makes the folder. Returns the variables with which a command's ranks sample themselves into it.
Words prepareRanks(const std::filesystem::path &folder, const std::vector<std::filesystem::path> &binaries);
/// Adds the ranks' samples, and removes the folder.
void collectRanks(const std::filesystem::path &folder, Samples &samples);

/// `looptune sample`: runs one rank under the profiler, and returns its wait status.
int sampleRank(const Words &command);

} // namespace looptune
