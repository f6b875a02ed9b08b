// What the last tuning of a program judged, so that the one after an edit need only work on what changed.
#pragma once

#include "client/program/tuning.h"

namespace looptune {

/// A cache: without its file, all hot loops are tuned.
class LastTuning {
public:
  LastTuning(const ProgramSettings &settings, const Builder &builder,
             const std::vector<RecordedWorkload> &workloads);

  /// The hot loops that it judged as they are now. There are none unless another of them has been edited
  /// since, while the settings, the workloads and the lock are as it left them.
  [[nodiscard]] std::set<Mark> unchangedLoops(const Lock &lock) const;
  void save(const Lock &lock, const std::set<Mark> &judged) const;

private:
  [[nodiscard]] std::string termsWith(const Lock &lock) const;

  const ProgramSettings &settings_;
  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
};

} // namespace looptune
