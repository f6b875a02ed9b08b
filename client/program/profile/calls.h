// Turns the file that a recording build writes into the Recording that the daemon replays.
#pragma once

#include "looptune/v1/tuning.pb.h"
#include "passes/formats/recording.h"

#include <map>
#include <optional>
#include <set>

namespace looptune {

/// Consecutive calls of one site. They point into the file's bytes.
struct Burst {
  struct Call {
    recording::Call header;
    std::string_view body;
  };

  std::uint64_t site = 0;
  std::vector<Call> calls;
  /// The amount of the site's work that the burst represents, and the amount that was traced in it.
  double standsFor = 0;
  double work = 0;
  double accesses = 0;

  /// An estimate of the time that the burst represents, measured in memory accesses.
  [[nodiscard]] double importance() const { return accesses * standsFor / work; }
};

struct SiteCalls {
  std::vector<Burst> bursts;
  /// The outcome of a call that could not be recorded.
  std::optional<std::uint64_t> obstacle;
  /// The targets of the calls through pointers that it met, as recording::Call has them.
  std::set<std::uint64_t> targets;
};

/// Groups the calls by site. A full disk may have cut the file short, so reading stops at the first bad call.
std::map<std::uint64_t, SiteCalls> parseCalls(std::string_view bytes);

/// Draws a few bursts to represent them all, in proportion to importance, and gives each its new importance.
/// Their replay takes a millisecond or so, unless a single call takes longer.
std::vector<std::pair<const Burst *, double>> drawBursts(const std::vector<const Burst *> &bursts);

/// The caller must still set the result's nest and weight.
v1::Recording::Call decodeCall(const Burst::Call &call);

} // namespace looptune
