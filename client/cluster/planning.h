#pragma once

#include "client/cluster/batch.h"
#include "client/toolchain/driver.h"
#include "looptune/client.h"

namespace looptune {

batch::Source sourceOf(const Compilation &compilation);
/// How a source is compiled for a node: `-march=native` stands for that node's CPU, if it is known.
Compilation compilationOf(const batch::Source &source, const batch::Node &node = {});
CompiledFile compile(const batch::Plan &plan, const batch::Source &source, const batch::Node &node);
/// The plan's request for all the functions of a compiled source.
v1::TuneRequest requestFor(const batch::Plan &plan, const CompiledFile &compiled);

/// Adds a part for each partition, with the CPU that it was last seen to have. Throws CommandError.
void addParts(const Words &partitions, const Client &client, batch::Plan &plan);
void rememberNode(const batch::Part &part, const batch::Node &node);

/// Gives each part the functions that the store has no answer for, or else the whole program. It compiles
/// each source, and times nothing. Throws CommandError.
void addItems(const Client &client, batch::Plan &plan);
/// Whether a source and its headers are as they were when the items were made.
bool isUnchanged(const batch::Source &source);

} // namespace looptune
