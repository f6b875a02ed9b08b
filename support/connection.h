// What both ends of a connection must agree on.
#pragma once

#include <filesystem>

namespace looptune {

constexpr const char *clientHeader = "looptune-client";
constexpr const char *retryTrailer = "grpc-retry-pushback-ms";
/// Each end pings the other this often during a call, so that a machine that vanishes is noticed.
constexpr int pingMilliseconds = 30'000;

/// Whether the address is HOST:PORT, and not the path of a socket.
bool isHostAndPort(std::string_view address);

/// One end's ca.pem, cert.pem and key.pem.
struct TlsFiles {
  /// Throws std::runtime_error if one is missing or malformed, or if they do not belong together.
  static TlsFiles read(const std::filesystem::path &folder);

  std::string authority;
  std::string certificate;
  std::string key;
};

} // namespace looptune
