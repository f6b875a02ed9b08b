#pragma once

#include "looptune/worker/worker.pb.h"
#include "proto/channel.h"

#include <memory>

namespace looptune {

using Handler = std::function<wire::Reply(const wire::Request &)>;

/// Answers requests until the channel closes, then ends the process. What `handle` throws becomes an error.
[[noreturn]] void serve(const Channel &channel, const Handler &handle);

/// A fork of the worker that serves requests, so that a crash or a hang does not take the worker down.
class Child {
public:
  explicit Child(const Handler &handle);
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;
  ~Child();

  [[nodiscard]] int socket() const { return channel_->socket(); }
  [[nodiscard]] bool alive() const { return pid_ != 0; }

  void send(const wire::Request &request) const;
  /// If the child dies or misses the deadline, it is killed, and the reply is an error that says so.
  wire::Reply receive(const Deadline &deadline);

private:
  std::string end();

  pid_t pid_ = 0;
  int pidfd_ = -1;
  std::unique_ptr<Channel> channel_;
};

} // namespace looptune
