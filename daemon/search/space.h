#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/hint/settings.h"

namespace looptune {

/// The hints that can matter for one loop, chosen from its model. The estimates only choose what to time.
class Space {
public:
  /// What the hints may assume.
  struct Leave {
    bool reassoc = false;
    bool ivdep = false;
  };

  Space(const wire::LoopStudy &study, const v1::Effect &byDefault, const Settings &written, double tripCount,
        Leave leave);

  /// A spread over the space, the most promising first.
  [[nodiscard]] std::vector<Settings> opening() const;
  /// One step in each direction from a hint that did well.
  [[nodiscard]] std::vector<Settings> around(const Settings &hint) const;
  [[nodiscard]] std::vector<Settings> whole() const;
  /// A few forced vectorisations, enough to see what a permission or `restrict` would be worth.
  [[nodiscard]] std::vector<Settings> glance(bool ivdep) const;
  /// For an outer loop.
  [[nodiscard]] std::vector<Settings> jams() const;

private:
  using List = std::vector<Settings>;

  [[nodiscard]] bool mayVectorize() const;
  [[nodiscard]] bool looksBlocked() const;
  [[nodiscard]] unsigned naturalWidth() const;
  [[nodiscard]] double costPerElement(unsigned width) const;
  [[nodiscard]] bool isWorthTiming(const Settings &hint) const;
  void addVectorOpening(List &list) const;
  void addScalarOpening(List &list) const;
  [[nodiscard]] List finish(const List &list, bool prune = true) const;

  const wire::LoopStudy &study_;
  const v1::LoopModel &model_;
  const wire::Cost &cost_;
  const v1::Effect &byDefault_;
  Settings written_;
  double trips_;
  Leave leave_;
};

} // namespace looptune
