#include "client/program/profile/system_calls.h"

#include "support/files.h"

#include <cerrno>
#include <fstream>
#include <linux/major.h>
#include <string>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utility>

namespace looptune {
namespace {

using Registers = host::SystemCall;

/// The kernel's own ERESTARTNOHAND: start again, unless a handler runs, and then fail with EINTR.
constexpr long restartUnlessHandled = 514;

std::uint64_t statusField(pid_t thread, const std::string &name, std::ios_base &(*base)(std::ios_base &)) {
  std::ifstream status("/proc/" + std::to_string(thread) + "/status");
  for (std::string word; status >> word && word != name;) {
  }
  std::uint64_t value = 0;
  status >> base >> value;
  return value;
}

std::uint64_t peek(pid_t thread, std::uint64_t address) {
  return ptrace(PTRACE_PEEKDATA, thread, address, 0);
}

/// Whether a read always fills its buffer unless interrupted, as with /dev/zero and /dev/urandom. A pipe or
/// terminal gives only what it has, and a read of a file ignores signals.
bool isEndless(pid_t thread, std::uint64_t descriptor) {
  struct stat file{};
  const std::string path =
      "/proc/" + std::to_string(thread) + "/fd/" + std::to_string(static_cast<int>(descriptor));
  return stat(path.c_str(), &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR;
}

bool waitsForAll(pid_t thread, std::uint64_t descriptor, std::uint64_t flags) {
  if ((flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
    return false;
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, processOf(thread), 0)));
  const Descriptor socket(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), descriptor, 0)));
  int type = 0;
  socklen_t size = sizeof type;
  getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size);
  return type == SOCK_STREAM;
}

/// Turns a vectored call into a call with one buffer, for the first part that is not done yet.
std::optional<Registers> restOfVector(pid_t thread, Registers next, long number, std::uint64_t vector,
                                      std::uint64_t parts) {
  for (std::uint64_t done = next.result(); parts > 0; --parts, vector += sizeof(iovec)) {
    const std::uint64_t length = peek(thread, vector + offsetof(iovec, iov_len));
    if (done < length) {
      next.number() = number;
      next.argument(1) = peek(thread, vector) + done;
      next.argument(2) = length - done;
      return next;
    }
    done -= length;
  }
  return std::nullopt;
}

std::optional<Registers> restOfMessage(pid_t thread, Registers next, long number) {
  next.argument(3) = next.argument(2);
  next.argument(4) = next.argument(5) = 0;
  return restOfVector(thread, next, number, peek(thread, next.argument(1) + offsetof(msghdr, msg_iov)),
                      peek(thread, next.argument(1) + offsetof(msghdr, msg_iovlen)));
}

/// The call that continues a partial transfer, if the transfer would have gone on without the interruption.
std::optional<Registers> restOf(pid_t thread, Registers call) {
  Registers next = call;
  const std::uint64_t done = call.result();
  const auto shortened = [&](auto &count, bool goesOn = true) {
    return goesOn && std::exchange(count, count - done) > done ? std::optional(next) : std::nullopt;
  };
  switch (call.number()) {
  case SYS_pread64:
  case SYS_read:
    next.argument(1) += done;
    return shortened(next.argument(2), isEndless(thread, call.argument(0)));
  case SYS_recvfrom:
    next.argument(1) += done;
    return shortened(next.argument(2), waitsForAll(thread, call.argument(0), call.argument(3)));
  case SYS_write:
  case SYS_sendto:
    next.argument(1) += done;
    return shortened(next.argument(2));
  case SYS_getrandom:
    next.argument(0) += done;
    return shortened(next.argument(1));
  case SYS_sendfile:
    return shortened(next.argument(3));
  case SYS_copy_file_range:
    return shortened(next.argument(4));
  case SYS_readv:
    return isEndless(thread, call.argument(0))
               ? restOfVector(thread, call, SYS_read, call.argument(1), call.argument(2))
               : std::nullopt;
  case SYS_writev:
    return restOfVector(thread, call, SYS_write, call.argument(1), call.argument(2));
  case SYS_recvmsg:
    return waitsForAll(thread, call.argument(0), call.argument(2)) ? restOfMessage(thread, call, SYS_recvfrom)
                                                                   : std::nullopt;
  case SYS_sendmsg:
    return restOfMessage(thread, call, SYS_sendto);
  default:
    return std::nullopt;
  }
}

/// How long a call waits, and what it returns when that is over.
struct Timeout {
  double seconds = 0;
  long result = 0;
};

std::optional<Timeout> timeoutOf(pid_t thread, Registers call) {
  const auto at = [&](std::uint64_t time, long result) -> std::optional<Timeout> {
    if (time == 0)
      return std::nullopt;
    return Timeout{static_cast<double>(peek(thread, time)) +
                       (1e-9 * static_cast<double>(peek(thread, time + offsetof(timespec, tv_nsec)))),
                   result};
  };
  switch (call.number()) {
  case SYS_epoll_wait:
  case SYS_epoll_pwait:
    return static_cast<int>(call.argument(3)) < 0
               ? std::nullopt
               : std::optional(Timeout{1e-3 * static_cast<int>(call.argument(3)), 0});
  case SYS_epoll_pwait2:
    return at(call.argument(3), 0);
  case SYS_rt_sigtimedwait:
    return at(call.argument(2), -EAGAIN);
  case SYS_semtimedop:
    return at(call.argument(3), -EAGAIN);
  default:
    return std::nullopt;
  }
}

} // namespace

void InterruptedCall::repair(bool bySignal) {
  Registers before = call_;
  const std::optional<Stopwatch> waiting = std::exchange(waiting_, std::nullopt);
  if (finishing_ || ptrace(PTRACE_GETREGS, thread_, 0, &call_) != 0 || static_cast<long>(call_.number()) < 0)
    return;
  if (const auto result = static_cast<long>(call_.result()); result == -EINTR) {
    // A call that starts again waits its whole time again, which frequent signals would make endless.
    const bool again =
        waiting && call_.number() == before.number() && call_.stackPointer() == before.stackPointer();
    const std::optional<Timeout> timeout = timeoutOf(thread_, call_);
    if (again && bySignal && timeout && waiting->seconds() >= timeout->seconds) {
      call_.result() = timeout->result;
    } else {
      call_.result() = -restartUnlessHandled;
      waiting_ = again ? waiting : Stopwatch();
    }
    ptrace(PTRACE_SETREGS, thread_, 0, &call_);
  } else if (result > 0) {
    finishing_ = startNextPart();
  }
}

bool InterruptedCall::startNextPart() {
  std::optional<Registers> next = restOf(thread_, call_);
  if (!next)
    return false;
  next->reissue();
  entered_ = false;
  return ptrace(PTRACE_SETREGS, thread_, 0, &*next) == 0;
}

void InterruptedCall::proceed() {
  if (!finishing_ || !std::exchange(entered_, true))
    return;
  Registers part{};
  ptrace(PTRACE_GETREGS, thread_, 0, &part);
  const auto result = static_cast<long>(part.result());
  call_.result() += std::max(result, 0L);
  if (result <= 0 || !startNextPart())
    giveUp();
}

void InterruptedCall::giveUp() {
  if (std::exchange(finishing_, false))
    ptrace(PTRACE_SETREGS, thread_, 0, &call_);
}

bool handles(pid_t thread, int signal) {
  return ((statusField(thread, "SigCgt:", std::hex) >> (signal - 1)) & 1) != 0;
}

pid_t processOf(pid_t thread) {
  return static_cast<pid_t>(statusField(thread, "Tgid:", std::dec));
}

} // namespace looptune
