#pragma once

#include "daemon/worker/execute/scrutiny.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// Whether a call broke a promise of the language about aliasing. Within one call of a function, a byte that
/// is stored may be reached through a `restrict` parameter or a Fortran dummy argument, or otherwise, but not
/// in both ways. And a number may not be read from where one of another type was stored last.
bool breaksAliasRules(const std::vector<Scrutiny::Event> &events, const wire::Probes &probes);

} // namespace looptune
