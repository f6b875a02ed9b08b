// Turns what the daemon says into the messages and the progress bar of a command.
#pragma once

#include "looptune/v1/service.pb.h"
#include "support/decision_log.h"

#include <absl/status/statusor.h>

namespace looptune {

/// Throws CommandError, with `file` before a message that is about the request.
[[noreturn]] void failWith(const absl::Status &status, const std::string &file = "");

template <typename T>
T valueOf(absl::StatusOr<T> result, const std::string &file = "") {
  if (!result.ok())
    failWith(result.status(), file);
  return std::move(*result);
}

/// Makes a log that prints the decisions of these stages on standard error.
DecisionLog traceOf(const Words &stages);
void printTrace(const v1::Answer &answer);

/// The name of which `typed` is probably a misspelling; empty if none is near.
std::string nearestName(const std::string &typed, const Words &names);

/// Shows progress on one line of standard error, if that is a terminal. The destructor wipes the line.
class ProgressBar {
public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar &) = delete;
  ProgressBar &operator=(const ProgressBar &) = delete;
  ~ProgressBar();

  void show(const v1::Progress &progress) {
    show(progress.function(), progress.phase(), progress.fraction());
  }
  void show(const std::string &function, const std::string &phase, double fraction);

private:
  static constexpr const char *wipe = "\r\033[K";
  bool shown_ = false;
};

} // namespace looptune
