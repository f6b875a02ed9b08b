#pragma once

#include "looptune/v1/tuning.pb.h"

#include <span>

namespace looptune {

using RecordedCall = v1::Recording::Call;

/// Gives the pages that a recording touches, and their neighbours, memory at their own addresses for as long
/// as the process lives. Returns them. Throws Failure if a span is malformed, or lies where the process has
/// something.
std::vector<std::span<char>> mapRecording(const v1::Recording &recording);

/// Gives memory to those of a trace's passed pages that have none, as the program had there. Returns them.
std::vector<std::span<char>> mapPassed(const std::vector<char *> &addresses);

std::span<char> bytesOf(const v1::Recording::Span &span);
/// Puts back all that the call reads.
void restoreMemory(const RecordedCall &call);
/// Takes all that the call touches out of the caches.
void flushMemory(const RecordedCall &call);

/// Some recorded bytes, and where they belong.
struct MemoryPatch {
  char *address = nullptr;
  std::string_view bytes;
};
/// The cache lines that the call reads and that are not as it found them. Writing no more than those leaves
/// the caches as the program's own stores did.
std::vector<MemoryPatch> patchesFor(const RecordedCall &call);

} // namespace looptune
