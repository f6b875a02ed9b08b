#include "daemon/worker/run/sandbox.h"

#include "proto/failure.h"

#include <cerrno>
#include <cstring>
#include <memory>
#include <seccomp.h>
#include <unistd.h>

namespace looptune {

void restrictSystemCalls() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                 seccomp_release);
  int status = filter ? 0 : -ENOMEM;
  const auto allow = [&](const char *name, const scmp_arg_cmp *condition) {
    if (status == 0)
      status = seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name),
                                      condition ? 1 : 0, condition);
  };
  for (const char *name : {"brk",
                           "mmap",
                           "mprotect",
                           "mremap",
                           "munmap",
                           "madvise",
                           "read",
                           "write",
                           "writev",
                           "recvfrom",
                           "sendto",
                           "poll",
                           "ppoll",
                           "close",
                           "rt_sigaction",
                           "rt_sigprocmask",
                           "rt_sigreturn",
                           "sigaltstack",
                           "setitimer",
                           "clock_gettime",
                           "clock_getres",
                           "clock_nanosleep",
                           "gettimeofday",
                           "getrusage",
                           "getcpu",
                           "getpid",
                           "gettid",
                           "getrandom",
                           "futex",
                           "sched_yield",
                           "sched_getaffinity",
                           "exit",
                           "exit_group"})
    allow(name, nullptr);
  const scmp_arg_cmp itself{.arg = 0, .op = SCMP_CMP_EQ, .datum_a = static_cast<scmp_datum_t>(getpid())};
  const scmp_arg_cmp caller{.arg = 0, .op = SCMP_CMP_EQ, .datum_a = 0};
  allow("tgkill", &itself);
  allow("sched_setaffinity", &caller);

  // With its default mitigation the filter would turn off speculative store bypass, and so change timings.
  std::ignore = seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
  if (status == 0)
    status = seccomp_load(filter.get());
  if (status != 0)
    throw Failure(v1::Error::INTERNAL,
                  std::string("cannot restrict system calls: ") + std::strerror(-status));
}

} // namespace looptune
