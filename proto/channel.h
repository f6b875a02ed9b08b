#pragma once

#include "proto/deadline.h"

#include <functional>
#include <string>
#include <sys/types.h>

namespace google::protobuf {
class MessageLite;
}

namespace looptune {

/// Length-prefixed messages over a socket that it owns.
class Channel {
public:
  enum class Result : std::uint8_t { Done, Closed, TimedOut };

  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;
  ~Channel();

  [[nodiscard]] int socket() const { return socket_; }

  /// False if the other end is gone.
  [[nodiscard]] bool send(const google::protobuf::MessageLite &message) const;
  /// Calls `waiting`, which may throw, several times a second. A message that is malformed, or has more than
  /// `largest` bytes, counts as Closed.
  Result receive(google::protobuf::MessageLite &message, const Deadline &deadline,
                 const std::function<void()> &waiting = {}, std::uint32_t largest = INT32_MAX) const;

private:
  Result read(char *bytes, std::size_t size, const Deadline &deadline,
              const std::function<void()> &waiting) const;

  int socket_;
};

/// Waits for the child at the far end of a channel, and says how it ended.
std::string reap(pid_t child);

} // namespace looptune
