#include "daemon/worker/sandbox/child.h"

#include "daemon/worker/sandbox/sandbox.h"
#include "proto/failure.h"
#include "support/process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <llvm/Support/ErrorHandling.h>

#include <array>
#include <cstring>
#include <limits>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace looptune {
namespace {

/// Sends the reason for a fatal LLVM error to the parent. LLVM would only print it, where nobody reads it.
void sendFatalError(void *channel, const char *reason, bool /*wantsCrashReport*/) {
  wire::Reply reply;
  *reply.mutable_error() =
      Failure(v1::Error::CRASHED, absl::StrCat("the process aborted: ", absl::StripAsciiWhitespace(reason)))
          .error();
  reply.set_last(true);
  std::ignore = static_cast<const Channel *>(channel)->send(reply);
  _exit(1);
}

} // namespace

void serve(const Channel &channel, const Handler &handle) {
  const Deadline never(std::numeric_limits<double>::infinity());
  for (wire::Request request; channel.receive(request, never) == Channel::Result::Done;) {
    wire::Reply reply;
    try {
      reply = handle(request);
    } catch (const Failure &failure) {
      *reply.mutable_error() = failure.error();
    } catch (const std::exception &other) {
      *reply.mutable_error() = Failure(v1::Error::INTERNAL, other.what()).error();
    }
    if (!channel.send(reply))
      break;
  }
  _exit(0);
}

Child::Child(const Handler &handle) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw Failure(v1::Error::INTERNAL, std::string("cannot make a socket: ") + std::strerror(errno));
  channel_ = std::make_unique<Channel>(ends[0]);
  Channel theirs(ends[1]);
  // The sandbox forbids kill(), so a process can signal only through a pidfd, and only clone() gives it one.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, childFlags, nullptr, &pidfd_, nullptr, 0));
  if (pid_ < 0)
    throw Failure(v1::Error::INTERNAL, std::string("cannot fork: ") + std::strerror(errno));
  if (pid_ > 0)
    return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_range(STDERR_FILENO + 1, ends[1] - 1, 0);
  close_range(ends[1] + 1, ~0U, 0);
  llvm::install_fatal_error_handler(sendFatalError, &theirs);
  serve(theirs, handle);
}

Child::~Child() {
  if (alive())
    end();
}

std::string Child::end() {
  syscall(SYS_pidfd_send_signal, pidfd_, SIGKILL, nullptr, 0);
  close(pidfd_);
  return describeWorkersEnd(waitFor(std::exchange(pid_, 0)));
}

void Child::send(const wire::Request &request) const {
  // If the child has died, receive() reports it.
  std::ignore = channel_->send(request);
}

wire::Reply Child::receive(const Deadline &deadline) {
  wire::Reply reply;
  const Channel::Result result = channel_->receive(reply, deadline);
  if (result == Channel::Result::Done) {
    if (reply.last())
      end();
    return reply;
  }
  const std::string how = end();
  *reply.mutable_error() = result == Channel::Result::TimedOut
                               ? Failure(v1::Error::TIMED_OUT, "the process ran past its time limit").error()
                               : Failure(v1::Error::CRASHED, "the process " + how).error();
  return reply;
}

} // namespace looptune
