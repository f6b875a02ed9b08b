#include "daemon/service/queue.h"

#include "daemon/service/rejection.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace looptune {

Queue::Place::Place(Queue &queue, std::string client) : queue_(queue), client_(std::move(client)) {
  const std::scoped_lock lock(queue_.mutex_);
  const unsigned share = (queue_.bound_ + 3) / 4;
  const auto own = std::ranges::count(queue_.places_, client_, &Place::client_);
  if (queue_.places_.size() >= queue_.bound_ || own >= share) {
    const double retry =
        std::ceil(std::clamp(std::max(queue_.usualTurnSeconds_, queue_.turn_.seconds()), 1.0, 60.0));
    throw Rejection(absl::StatusCode::kResourceExhausted,
                    absl::StrCat(own >= share
                                     ? absl::StrCat("the queue takes ", share, " jobs of one client")
                                     : absl::StrCat("the queue is full, with ", queue_.bound_, " jobs"),
                                 "; try again in ", retry, " s"),
                    retry);
  }
  if (queue_.places_.empty())
    queue_.turn_ = {};
  queue_.places_.push_back(this);
}

Queue::Place::~Place() {
  const std::scoped_lock lock(queue_.mutex_);
  if (queue_.places_.front() == this)
    endTurn();
  queue_.places_.remove(this);
  queue_.changed_.notify_all();
}

void Queue::Place::endTurn() {
  // Moves this client's jobs behind all others. The sort is stable, so the order is otherwise kept.
  queue_.places_.sort([&](const Place *one, const Place *other) {
    return one->client_ != client_ && other->client_ == client_;
  });
  queue_.usualTurnSeconds_ += (queue_.turn_.seconds() - queue_.usualTurnSeconds_) / 4;
  queue_.turn_ = {};
}

bool Queue::Place::takeTurn(const std::function<bool()> &cancelled,
                            const std::function<void()> &beforeWaiting) {
  std::unique_lock lock(queue_.mutex_);
  if (std::exchange(hadTurn_, true)) {
    endTurn();
    queue_.changed_.notify_all();
  }
  if (queue_.places_.front() == this)
    return false;
  lock.unlock();
  beforeWaiting();
  lock.lock();
  while (!queue_.changed_.wait_for(lock, std::chrono::milliseconds(50),
                                   [&] { return queue_.places_.front() == this; }))
    if (cancelled())
      throw Cancelled();
  return true;
}

unsigned Queue::waiting() {
  const std::scoped_lock lock(mutex_);
  return places_.empty() ? 0 : places_.size() - 1;
}

} // namespace looptune
