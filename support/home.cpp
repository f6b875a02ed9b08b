#include "support/home.h"

#include "support/files.h"
#include "support/installation.h"

#include <absl/strings/str_cat.h>

#include <cstdlib>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace looptune {
namespace {

fs::path fromEnvironment(const char *name) {
  const char *value = std::getenv(name);
  return value && *value ? fs::absolute(value).lexically_normal() : fs::path();
}

fs::path xdgFolder(const char *name, const fs::path &belowHome) {
  const fs::path base = fromEnvironment(name);
  if (!base.empty())
    return base / "looptune";
  const fs::path home = fromEnvironment("HOME");
  if (home.empty())
    throw std::runtime_error("neither HOME nor LOOPTUNE_HOME is set");
  return home / belowHome / "looptune";
}

/// A socket's path may be about 100 bytes long, so that of a deep home goes to a private temporary folder.
fs::path socketIn(const fs::path &folder) {
  fs::path socket = folder / "looptuned.sock";
  if (socket.native().size() < sizeof(sockaddr_un::sun_path))
    return socket;
  return hostFolder() / absl::StrCat(absl::Hex(fs::hash_value(socket)), ".sock");
}

/// A job inherits the variable from the login node, and its own node may have no such folder.
fs::path runtimeFolder() {
  const fs::path folder = fromEnvironment("XDG_RUNTIME_DIR");
  return access(folder.c_str(), W_OK) == 0 || access(folder.parent_path().c_str(), W_OK) == 0 ? folder
                                                                                              : fs::path();
}

void createPrivate(const fs::path &folder) {
  std::error_code error;
  if (fs::create_directories(folder, error))
    fs::permissions(folder, fs::perms::owner_all, error);
  if (error)
    throw std::runtime_error(absl::StrCat("cannot create ", folder.string(), ": ", error.message()));
}

} // namespace

Home Home::locate() {
  const fs::path home = fromEnvironment("LOOPTUNE_HOME");
  const fs::path state = home.empty() ? xdgFolder("XDG_STATE_HOME", ".local/state") : home;
  const fs::path data = home.empty() ? xdgFolder("XDG_DATA_HOME", ".local/share") : home;
  const fs::path xdgRuntime = runtimeFolder();
  const fs::path runtime = home.empty() && !xdgRuntime.empty() ? xdgRuntime / "looptune" : state;
  Home located{.socket = socketIn(runtime),
               .lock = runtime / "looptuned.lock",
               .timingGate = runtime / "timing.lock",
               .database = data / "looptune.db",
               .log = state / (isLocal(state) ? "looptuned.log" : "looptuned-" + hostName() + ".log"),
               .reproducers = state / "reproducers",
               .batches = state / "slurm"};
  if (!isLocal(runtime)) {
    const std::string stem = hostFolder() / nameFor(hostName() + " " + runtime.string());
    located.socket = stem + ".sock";
    located.lock = stem + ".lock";
    located.timingGate = stem + ".timing";
  }
  if (const fs::path gate = fromEnvironment(timingGateVariable); !gate.empty())
    located.timingGate = gate;
  return located;
}

fs::path hostFolder() {
  return absl::StrCat("/tmp/looptune-", getuid());
}

void Home::create() const {
  for (const fs::path &file : {lock, socket, timingGate, database, log})
    createPrivate(file.parent_path());
  // Whoever owns the socket's folder could put another daemon in its place.
  struct stat folder{};
  if (stat(socket.parent_path().c_str(), &folder) != 0 || (folder.st_uid != getuid() && folder.st_uid != 0))
    throw std::runtime_error(socket.parent_path().string() + " belongs to another user");
}

fs::path defaultTlsFolder() {
  return xdgFolder("XDG_CONFIG_HOME", ".config") / "tls";
}

std::string socketAddress(const fs::path &socket) {
  std::string address = "unix:";
  for (const unsigned char byte : socket.native()) {
    if (std::isalnum(byte) || byte == '/')
      address += static_cast<char>(byte);
    else
      absl::StrAppend(&address, "%", absl::Hex(byte, absl::kZeroPad2));
  }
  return address;
}

} // namespace looptune
