#pragma once

#include "proto/home.h"

#include <absl/status/status.h>

namespace looptune {

/// Whether something accepts connections on the socket; if not, why.
absl::Status probe(const std::string &socket);

/// Returns once the home's daemon listens, having started it if need be. Safe when several callers race.
absl::Status ensureDaemon(const Home &home, const std::string &executable);

} // namespace looptune
