#pragma once

#include "client/program/recordings.h"
#include "looptune/client.h"
#include "looptune/v1/program.pb.h"

namespace looptune {

/// Tunes a program on its recorded workloads. `settings` has the permissions, the least gain and any budget.
/// Entries of `lock` that still hold stay as they are.
v1::ProgramReport tuneProgram(const Client &client, const v1::TuneRequest &settings, bool comparesOutputs,
                              const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                              Lock &lock);

} // namespace looptune
