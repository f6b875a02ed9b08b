// Linked into users' programs, C ones too, so it uses nothing of the C++ library that is not a header.
#include "client/record/dry_run.h"

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstring>
#include <sys/mman.h>
#include <utility>

namespace looptune::recording {
namespace {

/// How much of a long call is traced.
struct Extent {
  /// With fewer iterations than this, the loops inside take over.
  std::uint64_t fewest;
  std::uint64_t wanted;
  std::uint64_t mostAccesses;
  bool followsGrowth = false;
};

/// By Outermost. Eight iterations show what a jam gains, and 64 what tiles and the widest vectors do.
constexpr std::array<Extent, 3> extents{{{8, 16, 1U << 23}, {8, 64, 1U << 27, true}, {2, 4, 1U << 27}}};
/// Past an `enough` limit a call ends at the next round count once it has the iterations that are wanted.
/// Past an `ample` limit it ends at the next round count, and past a `most` limit at once.
constexpr std::uint64_t enoughAccesses = 1U << 19;
constexpr std::uint32_t enoughLines = 1U << 16;
constexpr std::uint64_t ampleAccesses = 3U << 24;
constexpr std::uint32_t ampleLines = 1U << 20;
constexpr std::uint32_t mostLines = 1U << 21;
constexpr int indexBits = 22;

struct Touched {
  char *address;
  std::uint64_t storedBytes;
  std::uint32_t slot;
  bool loaded;
  std::array<char, lineBytes> before;
};

/// The recorder's working memory. Only the pages that are used take up memory.
struct Room {
  /// A hash table of 1-based indices into `lines`. 0 marks a free slot.
  std::array<std::uint32_t, std::size_t{1} << indexBits> index;
  std::array<Touched, mostLines> lines;
  std::array<char, mostFrameBytes> results;
  std::array<char, sizeof(Call) + mostFrameBytes + (mostLines * (sizeof(Line) + lineBytes))> output;
};

Room *room = nullptr;
std::uint32_t lineCount = 0;
std::uint64_t accesses = 0;
std::uint64_t begun = 0;
Extent extent{};
/// What each iteration may add to the accesses, and what those that have begun may come to.
std::uint64_t accessesForEach = 0;
std::uint64_t accessesAllowed = 0;
/// The accesses before the present iteration.
std::uint64_t accessesBefore = 0;
std::uint64_t outcome = 0;
std::uint64_t metTarget = 0;
/// The traced code's own frames lie below this.
std::uintptr_t stackTop = 0;
std::jmp_buf escape;

[[noreturn]] void stop(std::uint64_t why) {
  outcome = why;
  _longjmp(escape, 1);
}

Touched &touch(std::uintptr_t line) {
  // Neighbours stay neighbours in the index, which keeps it in the cache.
  const std::uint64_t number = line / lineBytes;
  std::uint32_t slot = ((number >> 6) * 0x9E3779B97F4A7C15 >> (64 - indexBits)) + (number & 63);
  auto *address = reinterpret_cast<char *>(line); // NOLINT(performance-no-int-to-ptr)
  for (; room->index[slot %= room->index.size()] != 0; slot += 67)
    if (Touched &known = room->lines[room->index[slot] - 1]; known.address == address)
      return known;
  if (lineCount == mostLines)
    stop(Call::tooLong);
  Touched &added = room->lines[lineCount] = {.address = address, .slot = slot};
  std::memcpy(added.before.data(), address, lineBytes);
  room->index[slot] = ++lineCount;
  return added;
}

void access(const char *address, std::uint64_t size, bool stores) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  accesses += 1 + (size / 32);
  if (accesses > accessesAllowed)
    stop(Call::tooLong);
  if ((begin < stackTop && begin > reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))) ||
      begin - reinterpret_cast<std::uintptr_t>(room->results.data()) < mostFrameBytes)
    return;
  for (std::uintptr_t at = begin; at < begin + size;) {
    const std::uint64_t offset = at % lineBytes;
    const std::uint64_t count = std::min(lineBytes - offset, begin + size - at);
    Touched &line = touch(at - offset);
    if (stores)
      line.storedBytes |= (~std::uint64_t{0} >> (lineBytes - count)) << offset;
    else
      line.loaded = true;
    at += count;
  }
}

void undo() {
  for (std::uint32_t at = 0; at < lineCount; ++at) {
    const Touched &line = room->lines[at];
    room->index[line.slot] = 0;
    // The rest of a line may be another thread's.
    if (line.storedBytes == ~std::uint64_t{0})
      std::memcpy(line.address, line.before.data(), lineBytes);
    else
      for (std::uint64_t left = line.storedBytes; left != 0; left &= left - 1)
        line.address[__builtin_ctzll(left)] = line.before[__builtin_ctzll(left)];
  }
}

/// Returns whether the nest ran to its end.
[[gnu::noinline]] bool runTraced(const Site &site, const char *frame) {
  stackTop = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (_setjmp(escape) != 0)
    return false;
  site.traced(frame, 0, room->results.data());
  return true;
}

} // namespace

bool dryRun(const Site &site, const char *frame, Call &call) {
  if (!room) {
    void *memory = mmap(nullptr, sizeof(Room), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
      return false;
    room = static_cast<Room *>(memory);
  }
  // The index is not empty if the process forked in the middle of another thread's dry run.
  for (std::uint32_t at = 0; begun != 0 && at < lineCount; ++at)
    room->index[room->lines[at].slot] = 0;
  lineCount = 0;
  accesses = accessesBefore = begun = metTarget = 0;
  extent = extents[site.outermost];
  // If the fewest iterations are not going to fit, the loops inside can as well take over at once.
  accessesAllowed = accessesForEach = extent.mostAccesses / (site.hasChildren != 0 ? extent.fewest : 1);
  const bool whole = runTraced(site, frame);
  undo();

  const std::uint64_t complete = std::max<std::uint64_t>(begun, 1) - 1;
  begun = 0;
  const bool useful = whole || complete >= extent.fewest ||
                      (complete > 0 && outcome == Call::tooLong && site.hasChildren == 0);
  call.outcome = useful ? Call::recorded : outcome;
  call.iterations = whole ? 0 : complete;
  call.accesses = accesses;
  call.target = metTarget;
  call.frameBytes = useful ? site.frameBytes : 0;
  call.lines = useful ? lineCount : 0;
  return true;
}

const char *serialize(const Call &call, const char *frame, std::size_t &size) {
  size = 0;
  const auto append = [&](const void *bytes, std::size_t count) {
    std::memcpy(room->output.data() + size, bytes, count);
    size += count;
  };
  append(&call, sizeof call);
  append(frame, call.frameBytes);
  for (std::uint32_t at = 0; at < call.lines; ++at) {
    const Line line =
        reinterpret_cast<std::uintptr_t>(room->lines[at].address) + (room->lines[at].loaded ? 1 : 0);
    append(&line, sizeof line);
  }
  for (std::uint32_t at = 0; at < call.lines; ++at)
    if (room->lines[at].loaded)
      append(room->lines[at].before.data(), lineBytes);
  return room->output.data();
}

void looptune_record_load(const char *address, std::uint64_t size) {
  access(address, size, false);
}

void looptune_record_store(const char *address, std::uint64_t size) {
  access(address, size, true);
}

void looptune_record_iterate() {
  // Stopping at a round count spares the outer loop a remainder that would hardly matter in the full call.
  const std::uint64_t complete = begun++;
  const bool isRound =
      complete < 64 ? std::has_single_bit(complete) : complete % (complete > 1024 ? 256 : 16) == 0;
  accessesAllowed = std::min(begun * accessesForEach, extent.mostAccesses);
  // The first iterations of a nest that grows, as a triangle does, say little of the rest.
  const std::uint64_t last = accesses - std::exchange(accessesBefore, accesses);
  const bool grows = extent.followsGrowth && 2 * last * complete > 3 * accesses;
  const bool isEnough =
      complete >= extent.wanted && !grows && (accesses > enoughAccesses || lineCount > enoughLines);
  const bool isAmple = complete >= extent.fewest && (accesses > ampleAccesses || lineCount > ampleLines);
  if (isRound && (isEnough || isAmple))
    stop(Call::tooLong);
}

void looptune_record_stop(std::uint32_t obstacle, void *target) {
  if (target)
    metTarget =
        reinterpret_cast<std::uintptr_t>(target) - reinterpret_cast<std::uintptr_t>(looptune_record_stop);
  stop(obstacle);
}

} // namespace looptune::recording
