#pragma once

#include "support/deadline.h"
#include "support/files.h"

#include <functional>
#include <string>

namespace google::protobuf {
class MessageLite;
}

namespace looptune {

/// Sends and receives length-prefixed messages over a socket that it owns.
class Channel {
public:
  enum class Result : std::uint8_t { Done, Closed, TimedOut };

  explicit Channel(int socket) : socket_(socket) {}

  [[nodiscard]] int socket() const { return socket_.get(); }

  /// False if the other end is gone.
  [[nodiscard]] bool send(const google::protobuf::MessageLite &message) const;
  /// Calls `waiting`, which may throw, several times a second. A message that is malformed, or has more than
  /// `largest` bytes, counts as Closed.
  Result receive(google::protobuf::MessageLite &message, const Deadline &deadline,
                 const std::function<void()> &waiting = {}, std::uint32_t largest = INT32_MAX) const;

private:
  Result read(char *bytes, std::size_t size, const Deadline &deadline,
              const std::function<void()> &waiting) const;

  Descriptor socket_;
};

/// The wait status of the process at the far end of a channel, in words.
std::string describeWorkersEnd(int status);

} // namespace looptune
