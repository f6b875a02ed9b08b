// What a recording build's code, its runtime and `looptune` agree on. They are always of one build.
#pragma once

#include <cstddef>
#include <cstdint>

namespace looptune::recording {

/// Calls are appended to this file in the plan's folder, if it exists.
constexpr const char *fileName = "calls";
/// The file stops growing here.
constexpr std::uint64_t mostFileBytes = std::uint64_t{512} << 20;

/// The room for a nest's frame, and for its results.
constexpr std::size_t mostFrameBytes = 4096;
constexpr std::size_t lineBytes = 64;
/// Of MXCSR: denormals as zero, the rounding mode, and flush to zero. All are 0 by default.
constexpr unsigned floatModeBits = 0xE040;

/// A lifted nest. It runs its outermost loop `limit` times at most, if it is shortened and that is not 0.
using Nest = void(const char *frame, std::uint64_t limit, char *results);

/// One for each site, in the program's data.
struct Site {
  std::uint64_t id;
  Site *parent;
  Nest *traced;
  const char *file;
  std::uint64_t frameBytes;
  std::uint64_t hasChildren;

  // The rest starts as 0, and is the runtime's.
  std::uint64_t work;
  std::uint64_t nextBurstAt;
  std::uint64_t reportedAt;
  std::uint64_t burst;
  std::uint64_t burstCalls;
  std::uint64_t burstAccesses;
  std::uint64_t burstWork;
  std::uint64_t failures;
};

/// One for each site and thread. The program takes each call's work off `left`, and visits when none is left.
struct Credit {
  std::int64_t left;
  std::int64_t granted;
};

namespace symbols {
/// void(Site *, Credit *, const char *frame, uint64_t work, uint64_t trips); trips is 0 if it is not known.
constexpr const char *visit = "looptune_record_visit";
/// These are called by a traced nest: void(char *address, uint64_t size)
constexpr const char *load = "looptune_record_load";
constexpr const char *store = "looptune_record_store";
/// void(), at the top of its outermost loop
constexpr const char *iterate = "looptune_record_iterate";
/// [[noreturn]] void(uint32_t obstacle)
constexpr const char *stop = "looptune_record_stop";
} // namespace symbols

/// The file is a sequence of these, each followed by its frame, its Lines, and the bytes of those it loaded.
struct Call {
  static constexpr std::uint64_t expectedMagic = 0x324C4C4143544C;
  /// Any other outcome is the number of the obstacle that the call met. A tally only accounts for work.
  static constexpr std::uint64_t recorded = ~std::uint64_t{0};
  static constexpr std::uint64_t tooLong = recorded - 1;
  static constexpr std::uint64_t tally = recorded - 2;

  std::uint64_t magic;
  std::uint64_t site;
  std::uint64_t outcome;
  /// Consecutive calls share it, and no others do.
  std::uint64_t burst;
  /// All the site's work since its last entry in the file, this call's included.
  std::uint64_t standsFor;
  std::uint64_t work;
  std::uint64_t trips;
  /// Those that were traced, if the call was cut short; else 0.
  std::uint64_t iterations;
  std::uint64_t accesses;
  std::uint64_t frameBytes;
  std::uint64_t lines;
  std::uint64_t floatModes;
};

/// A cache line's address, plus 1 if the call loaded from it.
using Line = std::uint64_t;

} // namespace looptune::recording
