// From the file that a recording build writes to the Recording that the daemon replays.
#pragma once

#include "looptune/v1/tuning.pb.h"
#include "passes/hint/recording.h"

#include <map>
#include <optional>

namespace looptune {

/// Consecutive calls of one site. They point into the file's bytes.
struct Burst {
  struct Call {
    recording::Call header;
    std::string_view body;
  };

  std::uint64_t site = 0;
  std::vector<Call> calls;
  /// The site's work that it stands for, and the work that was traced.
  double standsFor = 0;
  double work = 0;
  double accesses = 0;

  /// An estimate of the time that it stands for, in accesses.
  [[nodiscard]] double importance() const { return accesses * standsFor / work; }
};

struct SiteCalls {
  std::vector<Burst> bursts;
  /// The outcome of a call that could not be recorded.
  std::optional<std::uint64_t> obstacle;
};

/// By site. A full disk may have cut the file short, so it is read for as far as it makes sense.
std::map<std::uint64_t, SiteCalls> parseCalls(std::string_view bytes);

/// A few bursts that stand for them all, drawn by their importance, with the importance that each then has.
/// Their replay takes a millisecond or so, unless a single call takes longer.
std::vector<std::pair<const Burst *, double>> drawBursts(const std::vector<const Burst *> &bursts);

/// Without its nest and weight.
v1::Recording::Call decodeCall(const Burst::Call &call);

} // namespace looptune
