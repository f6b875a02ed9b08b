#pragma once

#include "daemon/worker/execute/program.h"

#include <set>
#include <string_view>

namespace looptune {

/// Gives an address to every symbol that a program uses and does not define.
class HostSymbols {
public:
  explicit HostSymbols(const Program &program) : program_(program) {}
  /// Loads the runtime libraries, once for the process. It opens files, so it must come before the sandbox.
  static const std::vector<void *> &loadLibraries();

  /// Null only for a weak reference. A missing symbol gets a faulting address, so it matters only if used.
  void *resolve(const std::string &name, bool weak);

  /// The symbol whose absence caused a fault at `address`; empty if that was not the cause.
  [[nodiscard]] std::string_view missingAt(const char *address) const;
  /// Whether the global belongs to the C or C++ library, and so is not an input.
  [[nodiscard]] bool isLibraryData(const Signature::Global &global) const;
  /// Whether nobody defines the global, so that it has been given memory here.
  [[nodiscard]] bool isMadeUp(const Signature::Global &global) const {
    return madeUp_.contains(global.symbol);
  }

  /// Returns the bytes to allocate for a global. An array of unknown length gets a fixed amount.
  static std::uint64_t sizeOf(const Signature::Global &global);

private:
  const Program &program_;
  std::vector<std::string> missing_;
  std::set<std::string> madeUp_;
};

/// Returns the deterministic replacement for a clock function of the library, or null for any other name.
void *deterministicReplacement(std::string_view name);
void resetDeterministicLibc();

} // namespace looptune
