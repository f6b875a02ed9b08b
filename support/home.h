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
  /// The work that was sent to Slurm, and what is known of its partitions.
  std::filesystem::path batches;

  /// Takes the paths from LOOPTUNE_HOME, or else from the XDG folders. If other hosts may share those, the
  /// socket, the locks and the log are this host's own.
  static Home locate();
  /// Makes the missing folders, private to the user. Throws std::runtime_error.
  void create() const;
};

/// A private folder on this host, for what cannot be in the home.
std::filesystem::path hostFolder();
/// Names a file that takes the place of the home's timing gate, so that several homes can share one.
constexpr const char *timingGateVariable = "LOOPTUNE_TIMING_GATE";

/// The folder of a client's TLS files, unless an option names another.
std::filesystem::path defaultTlsFolder();

/// looptuned's exit status when another daemon has the home.
constexpr int alreadyRunningStatus = 75;

/// gRPC's name for a socket, whatever characters its path has.
std::string socketAddress(const std::filesystem::path &socket);

} // namespace looptune
