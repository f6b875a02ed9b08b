#pragma once

#include <string>

namespace looptune {

struct ServerOptions {
  /// 0: never.
  double idleSeconds = 600;
  double drainSeconds = 60;
  unsigned queueBound = 64;
  /// HOST:PORT, and the folder of the TLS files. Both or neither.
  std::string listen;
  std::string tls;
  /// Empty: the home's.
  std::string log;
};

/// Serves until it is stopped, and returns the exit status. Throws std::runtime_error if it cannot start.
int serve(const ServerOptions &options);

} // namespace looptune
