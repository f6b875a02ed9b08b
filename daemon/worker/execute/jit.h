#pragma once

#include "daemon/worker/execute/host_symbols.h"

#include <memory>

namespace looptune {

/// Links a program's objects into this process with ORC. Throws Failure.
class Jit {
public:
  /// Code starts at one of this many offsets in a cache line, 16 bytes apart.
  static constexpr unsigned codeOffsets = 4;

  Jit();
  ~Jit();
  /// Maps the compilers' static libraries, once for the process.
  static void loadRuntimes();

  /// Must be called first. Links the program's data and the user's objects.
  void load(const Program &program, HostSymbols &host);
  /// Links a new copy of a variant, and returns its entry.
  void *link(const std::string &object, unsigned codeOffset);
  /// The address of a global, or of the Caller.
  void *lookup(const std::string &symbol);
  /// Returns the global constructors in the order in which they must run.
  [[nodiscard]] std::vector<void (*)()> constructors() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace looptune
