#include "looptune/client.h"

#include <future>

namespace looptune {

struct PendingAnswer::State {
  State() = default;
  State(const State &) = delete;
  State &operator=(const State &) = delete;
  ~State() { stop.request_stop(); }

  std::stop_source stop;
  std::mutex mutex;
  v1::Progress progress;
  /// This member must be last, since its destructor waits for the thread that uses the others.
  std::shared_future<absl::StatusOr<v1::Answer>> answer;
};

PendingAnswer Client::start(v1::TuneRequest request, CallOptions call) const {
  auto state = std::make_unique<PendingAnswer::State>();
  state->answer = std::async(std::launch::async, [client = *this, &shared = *state,
                                                  request = std::move(request), call = std::move(call)] {
    const std::stop_callback forward(call.stop, [&] { shared.stop.request_stop(); });
    const auto onProgress = [&](const v1::Progress &progress) {
      std::unique_lock lock(shared.mutex);
      shared.progress = progress;
      lock.unlock();
      if (call.onProgress)
        call.onProgress(progress);
    };
    return client.tune(request, {onProgress, shared.stop.get_token(), call.deadline});
  });
  return PendingAnswer(std::move(state));
}

PendingAnswer::PendingAnswer(std::unique_ptr<State> state) : state_(std::move(state)) {}
PendingAnswer::PendingAnswer(PendingAnswer &&other) noexcept = default;
PendingAnswer &PendingAnswer::operator=(PendingAnswer &&other) noexcept = default;
PendingAnswer::~PendingAnswer() = default;

v1::Progress PendingAnswer::progress() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->progress;
}

bool PendingAnswer::ready() const {
  return state_->answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void PendingAnswer::cancel() const {
  state_->stop.request_stop();
}

absl::StatusOr<v1::Answer> PendingAnswer::wait() const {
  return state_->answer.get();
}

} // namespace looptune
