// What a worker gives up, for good, and its forks with it. See docs/security.md.
#pragma once

#include "looptune/v1/service.pb.h"

#include <csignal>
#include <linux/sched.h>

namespace looptune {

/// Those of the only clone() that a worker may make.
constexpr unsigned long childFlags = CLONE_PIDFD | SIGCHLD;

/// Leaves it memory, its descriptors, and forks that it can end. What could not be done is in the result.
v1::Sandbox confineWorker();
/// Also takes the forks away. Throws Failure.
void confineBench();
/// Makes confineBench do nothing, on a machine where it cannot work.
void waiveSandbox();

} // namespace looptune
