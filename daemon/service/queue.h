#pragma once

#include "support/deadline.h"

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>

namespace looptune {

/// The jobs that need the machine. One has it at a time, and clients take turns. Thread-safe.
class Queue {
public:
  /// A job's place in the queue. It is held from the job's first need of the machine until the job ends.
  class Place {
  public:
    /// Throws Rejection if the queue is full, or if the client has its share of it.
    Place(Queue &queue, std::string client);
    Place(const Place &) = delete;
    Place &operator=(const Place &) = delete;
    ~Place();

    /// Returns once this job has the machine. If it has it already, other clients go first. Calls
    /// `beforeWaiting` if it must wait, and returns whether it waited. Throws Cancelled.
    bool takeTurn(const std::function<bool()> &cancelled, const std::function<void()> &beforeWaiting);

  private:
    void endTurn();

    Queue &queue_;
    std::string client_;
    bool hadTurn_ = false;
  };

  /// One client may have a quarter of `bound`.
  explicit Queue(unsigned bound) : bound_(bound) {}

  [[nodiscard]] unsigned bound() const { return bound_; }
  [[nodiscard]] unsigned waiting();

private:
  const unsigned bound_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The first place has the machine, or is about to take it.
  std::list<Place *> places_;
  Stopwatch turn_;
  double usualTurnSeconds_ = 1;
};

} // namespace looptune
