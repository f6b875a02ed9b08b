#pragma once

#include <string>

namespace looptune {

struct ServerOptions {
  /// The daemon exits after this long without work; 0 means never.
  double idleSeconds = 600;
  double drainSeconds = 60;
  unsigned queueBound = 64;
  /// HOST:PORT, and the folder of the TLS files. Either both are set or neither is.
  std::string listen;
  std::string tls;
  /// The log file. If empty, it is the one in the daemon's home.
  std::string log;
};

/// Serves until it is stopped, and returns the exit status. Throws std::runtime_error if it cannot start.
int serve(const ServerOptions &options);

} // namespace looptune
