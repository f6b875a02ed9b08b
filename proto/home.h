#pragma once

#include <filesystem>

namespace looptune {

/// Where a user's daemon keeps its files. Clients and the daemon find each other through it.
struct Home {
  std::filesystem::path socket;
  /// Held by the running daemon.
  std::filesystem::path lock;
  std::filesystem::path database;
  std::filesystem::path log;
  std::filesystem::path reproducers;

  /// From LOOPTUNE_HOME, else the XDG folders.
  static Home locate();
  /// Makes the missing folders, private to the user. Throws std::runtime_error.
  void create() const;
};

/// Where a client's TLS files are, unless it is told.
std::filesystem::path defaultTlsFolder();

/// looptuned's exit status when another daemon has the home.
constexpr int alreadyRunningStatus = 75;

/// gRPC's name for a socket, whatever characters its path has.
std::string socketAddress(const std::filesystem::path &socket);

} // namespace looptune
