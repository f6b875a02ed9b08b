// Finds where a program spends its time. Its threads are stopped with ptrace some thousand times a second,
// which needs no hardware counters and no privileges. system_calls.h hides the stops from the program.
#pragma once

#include "client/program/view/redirection.h"

#include <filesystem>
#include <map>
#include <sys/types.h>
#include <vector>

namespace looptune {

struct Frame {
  /// An index into the binaries that are sampled, and an address in that file.
  std::size_t binary = 0;
  std::uint64_t address = 0;
  /// Whether the thread was executing this frame itself, and not a function that the frame called.
  bool running = false;

  auto operator<=>(const Frame &) const = default;
};

struct Stack {
  /// Only the frames in the binaries that are sampled, the innermost first.
  std::vector<Frame> frames;
  /// The file name of the library that was running, if none of those frames was.
  std::string library;
  /// The thread was spinning, going to sleep or waking, as it waited for another.
  bool waiting = false;

  auto operator<=>(const Stack &) const = default;
};

struct Samples {
  std::map<Stack, double> seconds;
  /// The most threads of one process that lived at once and ran code of those binaries.
  unsigned threads = 0;
  /// The number of processes that sampled themselves.
  unsigned ranks = 0;
};

/// What a tracer is to do.
struct Tracing {
  bool samples = false;
  /// The binaries that are sampled, by the paths under which the traced processes have them.
  std::vector<std::filesystem::path> binaries;
  /// If there is one, the child must have called stopAtPaths().
  std::optional<Redirection> redirection;
};

/// Attaches to a child of this thread. Throws CommandError if the system forbids it.
void attachProfiler(pid_t child);

/// Traces the child, its threads and all that it starts, until it ends. Returns its wait status.
int traceUntilExit(pid_t child, const Tracing &tracing, Samples &samples);

} // namespace looptune
