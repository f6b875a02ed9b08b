#pragma once

#include "client/cluster/batch.h"

namespace looptune {

/// The hidden option with which a task has the user's command tune a program here, and write a Result to a
/// file.
constexpr const char *onNodeOption = "--on-node";

/// What one task of an array does on its node. The batch script has given it a home on the node's own disk,
/// and so a private daemon. Throws if the node is at fault, and another try may help.
void runTask(const Batch &batch, unsigned part, unsigned number);

} // namespace looptune
