// Permanently restricts what a worker and its forks can do. See docs/internals/sandbox.md.
#pragma once

#include "looptune/v1/service.pb.h"

#include <csignal>
#include <linux/sched.h>

namespace looptune {

/// The flags of the only clone() call that the sandbox allows.
constexpr unsigned long childFlags = CLONE_PIDFD | SIGCHLD;

/// Limits the process to memory, its open descriptors, and forks that it can kill. The result reports any
/// restriction that could not be applied.
v1::Sandbox confineWorker();
/// Forbids forking as well. Throws Failure.
void confineBench();
/// Makes confineBench do nothing, on a machine where it cannot work.
void waiveSandbox();

} // namespace looptune
