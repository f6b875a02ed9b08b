#pragma once

#include "looptune/v1/service.pb.h"

namespace looptune {

/// One line on standard error, if that is a terminal. It is wiped when the bar goes.
class ProgressBar {
public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar &) = delete;
  ProgressBar &operator=(const ProgressBar &) = delete;
  ~ProgressBar();

  void show(const v1::Progress &progress);

private:
  bool shown_ = false;
};

} // namespace looptune
