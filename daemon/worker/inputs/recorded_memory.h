#pragma once

#include "looptune/v1/tuning.pb.h"

#include <span>

namespace looptune {

using RecordedCall = v1::Recording::Call;

/// Maps the pages that a recording touches, and their neighbours, at their original addresses until the
/// process ends, and returns them. Throws Failure if a span is malformed or its address is in use.
std::vector<std::span<char>> mapRecording(const v1::Recording &recording);

/// Maps the pages of Trace::passed that are still unmapped, as they were mapped in the program. Returns them.
std::vector<std::span<char>> mapPassed(const std::vector<char *> &addresses);

std::span<char> bytesOf(const v1::Recording::Span &span);
/// Restores all the memory that the call reads.
void restoreMemory(const RecordedCall &call);
/// Starts to flush the bytes, which host::awaitFlushes then waits for.
void flushFromCaches(std::span<char> bytes);
/// Flushes all the memory that the call touches from the caches.
void flushMemory(const RecordedCall &call);

/// Some recorded bytes, and where they belong.
struct MemoryPatch {
  char *address = nullptr;
  std::string_view bytes;
};
/// Returns the cache lines that the call reads and that now differ from the recording. Writing only those
/// leaves the caches as the program's own stores did.
std::vector<MemoryPatch> patchesFor(const RecordedCall &call);

} // namespace looptune
