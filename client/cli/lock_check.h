#pragma once

#include "client/cli/workspace.h"
#include "client/program/build/builder.h"

namespace looptune {

/// `looptune check`: judges each entry against the sources, as `builder` has compiled them in `folder`, and
/// against the build on disk. Prints each fault and a summary.
bool passesCheck(const Invocation &invocation, const Workspace &workspace, const Lock &lock,
                 const Builder &builder, const std::filesystem::path &folder);

} // namespace looptune
