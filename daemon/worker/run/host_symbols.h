#pragma once

#include "daemon/worker/run/program.h"

#include <set>
#include <string_view>

namespace looptune {

/// Gives an address to every symbol that a program uses and does not define.
class HostSymbols {
public:
  /// Loads the runtime libraries, so it must come before the sandbox.
  explicit HostSymbols(const Program &program);
  /// Once for the process.
  static const std::vector<void *> &loadLibraries();

  /// Null only for a weak reference. A symbol that nobody supplies gets an address that faults, so that it
  /// matters only if it is used.
  void *resolve(const std::string &name, bool weak);

  /// The symbol whose absence caused a fault at `address`; empty if that was not the cause.
  [[nodiscard]] std::string_view missingAt(const char *address) const;
  /// Whether this global of the program's is the C or C++ library's own, and so no input.
  [[nodiscard]] bool isLibraryData(const Signature::Global &global) const;
  /// Whether nobody defines the global, so that it has been given memory here.
  [[nodiscard]] bool isMadeUp(const Signature::Global &global) const {
    return madeUp_.contains(global.symbol);
  }

  /// An array of unknown length is given this much.
  static std::uint64_t sizeOf(const Signature::Global &global);

private:
  static void *inLibraries(const std::string &name);

  const Program &program_;
  char *traps_;
  std::vector<std::string> missing_;
  std::set<std::string> madeUp_;
};

} // namespace looptune
