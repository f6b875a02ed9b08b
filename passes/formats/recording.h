// The layouts shared by a recording build's code, its runtime and `looptune`, which come from one build.
#pragma once

#include <cstddef>
#include <cstdint>

namespace looptune {
/// The function through which a worker replays nests, and under which the store has their answers.
constexpr const char *replayerSymbol = "looptune.replay";
} // namespace looptune

namespace looptune::recording {

/// Calls are appended to this file in the plan's folder, if it exists.
constexpr const char *fileName = "calls";
/// The file stops growing at this size.
constexpr std::uint64_t mostFileBytes = std::uint64_t{512} << 20;
/// Only this many ranks record. Those after the first add `.RANK` to the file's name and stop at a quarter of
/// its size, since appending from two hosts is not safe on a network file system.
constexpr int recordingRanks = 4;

/// While ranks are traced, a file with this suffix lies beside their executable. It names the tracer and the
/// tracer's folder, each ended by a null byte.
constexpr const char *tracerNoteSuffix = ".looptune-tracer";

/// The largest size of a nest's frame, and of its results.
constexpr std::size_t mostFrameBytes = 4096;
constexpr std::size_t lineBytes = 64;
/// A lifted nest. After shortenLifted(), it runs at most `limit` outermost iterations; 0 means no limit.
using Nest = void(const char *frame, std::uint64_t limit, char *results);

/// What a site's outermost loop does, which decides how much of a long call is recorded.
enum class Outermost : std::uint8_t {
  Plain,
  /// Its index picks the data of the loops inside it, so nest hints can change it.
  Indexes,
  /// It runs several such nests in turn, as a loop over time does.
  Steps
};

/// The state of one recording site, in the program's data.
struct Site {
  std::uint64_t id;
  Site *parent;
  Nest *traced;
  const char *file;
  std::uint64_t frameBytes;
  std::uint64_t hasChildren;
  /// An Outermost.
  std::uint64_t outermost;

  // The remaining fields start as 0 and belong to the runtime.
  std::uint64_t work;
  std::uint64_t nextBurstAt;
  std::uint64_t reportedAt;
  std::uint64_t burst;
  std::uint64_t burstCalls;
  std::uint64_t burstAccesses;
  std::uint64_t burstWork;
  std::uint64_t failures;
  /// Of the latest call that was recorded: the site's work until then, and its own work and trip count.
  std::uint64_t recordedAt;
  std::uint64_t recordedWork;
  std::uint64_t recordedTrips;
};

/// A countdown for each site and thread. Each call subtracts its work, and calls `visit` once `left` < 0.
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
/// void(), called at the top of each iteration of the outermost loop
constexpr const char *iterate = "looptune_record_iterate";
/// [[noreturn]] void(uint32_t obstacle, void *target); the target is that of a call through a pointer, or
/// null.
constexpr const char *stop = "looptune_record_stop";
/// An executable that links this has itself sampled if it starts out of the profiler's reach, as a rank does.
constexpr const char *sampleSelf = "looptune_sample_self";
} // namespace symbols

/// The file is a sequence of Calls, each followed by its frame, its Lines and the loaded lines' bytes.
struct Call {
  static constexpr std::uint64_t expectedMagic = 0x334C4C4143544C;
  /// Any other outcome is the number of the obstacle that the call met. A tally only accounts for work.
  static constexpr std::uint64_t recorded = ~std::uint64_t{0};
  static constexpr std::uint64_t tooLong = recorded - 1;
  static constexpr std::uint64_t tally = recorded - 2;

  std::uint64_t magic;
  std::uint64_t site;
  std::uint64_t outcome;
  /// A number that the calls of one consecutive run share with no other call.
  std::uint64_t burst;
  /// All the site's work since its last entry in the file, this call's included.
  std::uint64_t standsFor;
  std::uint64_t work;
  std::uint64_t trips;
  /// The number of iterations that were traced, if the call was cut short; otherwise 0.
  std::uint64_t iterations;
  std::uint64_t accesses;
  std::uint64_t frameBytes;
  std::uint64_t lines;
  std::uint64_t floatModes;
  /// If it met a call through a pointer: the target's address, less that of symbols::stop. Otherwise 0.
  std::uint64_t target;
};

/// A cache line's address, plus 1 if the call loaded from it.
using Line = std::uint64_t;

} // namespace looptune::recording
