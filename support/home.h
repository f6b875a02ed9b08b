#pragma once

#include <filesystem>

namespace looptune {

/// Where a user's daemon keeps its files. Clients and the daemon find each other through it.
struct Home {
  std::filesystem::path socket;
  /// The running daemon holds a lock on this file.
  std::filesystem::path lock;
  /// Whichever process is timing holds a lock on this file.
  std::filesystem::path timingGate;
  std::filesystem::path database;
  std::filesystem::path log;
  std::filesystem::path reproducers;

  /// Takes the paths from LOOPTUNE_HOME, or else from the XDG folders.
  static Home locate();
  /// Makes the missing folders, private to the user. Throws std::runtime_error.
  void create() const;
};

/// The folder of a client's TLS files, unless an option names another.
std::filesystem::path defaultTlsFolder();

/// looptuned's exit status when another daemon has the home.
constexpr int alreadyRunningStatus = 75;

/// gRPC's name for a socket, whatever characters its path has.
std::string socketAddress(const std::filesystem::path &socket);

} // namespace looptune
