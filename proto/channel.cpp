#include "proto/channel.h"

#include "support/process.h"

#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

namespace looptune {

bool Channel::send(const google::protobuf::MessageLite &message) const {
  const auto size = static_cast<std::uint32_t>(message.ByteSizeLong());
  std::string bytes(sizeof size, '\0');
  std::memcpy(bytes.data(), &size, sizeof size);
  message.AppendToString(&bytes);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(socket(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      return false;
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  return true;
}

Channel::Result Channel::receive(google::protobuf::MessageLite &message, const Deadline &deadline,
                                 const std::function<void()> &waiting, std::uint32_t largest) const {
  std::uint32_t size = 0;
  if (const Result head = read(reinterpret_cast<char *>(&size), sizeof size, deadline, waiting);
      head != Result::Done)
    return head;
  if (size > largest)
    return Result::Closed;
  std::string bytes(size, '\0');
  // A message that has begun to arrive gets time to finish.
  const Result body = read(bytes.data(), size, Deadline(std::max(deadline.left(), 1.0)), waiting);
  return body == Result::Done && !message.ParseFromString(bytes) ? Result::Closed : body;
}

Channel::Result Channel::read(char *bytes, std::size_t size, const Deadline &deadline,
                              const std::function<void()> &waiting) const {
  while (size > 0) {
    if (waiting)
      waiting();
    pollfd ready{.fd = socket(), .events = POLLIN};
    if (poll(&ready, 1, static_cast<int>(std::clamp(deadline.left() * 1000, 0.0, 100.0))) <= 0) {
      if (deadline.passed())
        return Result::TimedOut;
      continue;
    }
    const ssize_t got = recv(socket(), bytes, size, 0);
    if (got < 0 && errno == EINTR)
      continue;
    if (got <= 0)
      return Result::Closed;
    bytes += got;
    size -= static_cast<std::size_t>(got);
  }
  return Result::Done;
}

std::string describeWorkersEnd(int status) {
  // The sandbox turns abort() into a SIGSYS.
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS ? "aborted" : describeEnd(status);
}

} // namespace looptune
