#pragma once

#include "looptune/v1/service.pb.h"

#include <functional>

namespace looptune {

struct Caller {
  /// The name in the client's certificate. It is empty for the daemon's own user, who is trusted.
  std::string owner;
  /// The name under which the client's jobs take turns in the queue.
  std::string name;

  [[nodiscard]] bool isLocal() const { return owner.empty(); }
};

/// A job as the request handler sees it.
struct Task {
  std::string id;
  const v1::TuneRequest &request;
  std::string question;
  Caller caller;
  std::function<bool()> cancelled;
  std::function<void(v1::Job::State, const v1::Progress &)> onProgress;
};

} // namespace looptune
