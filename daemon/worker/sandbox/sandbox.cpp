#include "daemon/worker/sandbox/sandbox.h"

#include "proto/failure.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <linux/capability.h>
#include <memory>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace looptune {
namespace {

bool waived = false;

scmp_arg_cmp equals(unsigned argument, scmp_datum_t value) {
  return {.arg = argument, .op = SCMP_CMP_EQ, .datum_a = value};
}

/// Every system call that is not allowed fails with EPERM.
class Filter {
public:
  /// Allows the system calls that a bench needs.
  void allowBasics() {
    allowAll({"brk", "mprotect", "mremap", "munmap", "madvise"});
    allowAll({"read", "write", "writev", "recvfrom", "sendto", "poll", "ppoll", "close"});
    allowAll({"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall"});
    allowAll({"setitimer", "clock_gettime", "clock_getres", "clock_nanosleep", "gettimeofday"});
    allowAll({"getrusage", "getcpu", "getpid", "gettid", "getrandom", "sched_getaffinity"});
    allowAll({"futex", "sched_yield", "exit", "exit_group"});
    // Mappings of these kinds do not count against the limit on memory.
    allow("mmap",
          {{.arg = 3, .op = SCMP_CMP_MASKED_EQ, .datum_a = MAP_SHARED | MAP_GROWSDOWN | MAP_HUGETLB}});
    allow("sched_setaffinity", {equals(0, 0)});
    allow("prlimit64", {equals(0, 0), equals(2, 0)});
    // abort() signals its own process. The filter cannot know a fork's pid, so it traps the call instead.
    add(SCMP_ACT_TRAP, "tgkill", {});
  }

  void allow(const char *name, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    add(SCMP_ACT_ALLOW, name, conditions);
  }

  void allowAll(std::initializer_list<const char *> names) {
    for (const char *name : names)
      allow(name);
  }

  /// Returns the problem, if any.
  std::string load() {
    // With its default mitigation the filter would turn off speculative store bypass, and so change timings.
    std::ignore = seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_SSB, 1);
    std::ignore = seccomp_attr_set(filter_.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
    if (status_ == 0)
      status_ = seccomp_load(filter_.get());
    return status_ == 0
               ? ""
               : std::string("cannot restrict system calls with seccomp: ") + std::strerror(-status_);
  }

private:
  void add(std::uint32_t action, const char *name, std::initializer_list<scmp_arg_cmp> conditions) {
    if (status_ == 0)
      status_ = seccomp_rule_add_array(filter_.get(), action, seccomp_syscall_resolve_name(name),
                                       conditions.size(), conditions.begin());
  }

  std::unique_ptr<void, decltype(&seccomp_release)> filter_{seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                            seccomp_release};
  int status_ = filter_ ? 0 : -ENOMEM;
};

void limitResources() {
  // If memory runs out, the OOM killer should pick a worker before any other process.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const auto limit = [](int resource, rlim_t most) {
    const rlimit both{most, most};
    setrlimit(resource, &both);
  };
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_NOFILE, 128);
  limit(RLIMIT_MEMLOCK, 0);
  // A sanitiser reserves terabytes, and writes its reports to the daemon's log.
#ifndef LOOPTUNE_SANITIZED
  limit(RLIMIT_DATA, rlim_t{6} << 30);
  limit(RLIMIT_FSIZE, 0);
#endif
}

/// Denies all that the kernel's Landlock can deny. Returns its version, or 0.
unsigned applyLandlock() {
  // Declared here, since the running kernel may be newer than the installed headers.
  struct Ruleset {
    std::uint64_t files;
    std::uint64_t network;
    std::uint64_t scopes;
  };
  constexpr unsigned askVersion = 1;
  constexpr std::array fileRightsByVersion{0, 13, 14, 15, 15, 16};
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, askVersion);
  if (version <= 0)
    return 0;
  const Ruleset ruleset{(std::uint64_t{1} << fileRightsByVersion.at(std::min(version, 5L))) - 1,
                        version >= 4 ? 3U : 0U, version >= 6 ? 3U : 0U};
  const auto rules = static_cast<int>(syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0));
  const bool applied = rules >= 0 && syscall(SYS_landlock_restrict_self, rules, 0) == 0;
  close(rules);
  return applied ? version : 0;
}

bool dropPrivileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none.data()) == 0;
}

} // namespace

v1::Sandbox confineWorker() {
  v1::Sandbox sandbox;
  limitResources();
  if (!dropPrivileges()) {
    sandbox.set_problem(std::string("cannot drop privileges: ") + std::strerror(errno));
    return sandbox;
  }
  sandbox.set_landlock(applyLandlock());

  Filter filter;
  filter.allowBasics();
  filter.allow("clone", {equals(0, childFlags)});
  filter.allow("socketpair", {equals(0, AF_UNIX), equals(1, SOCK_STREAM)});
  filter.allow("prctl", {equals(0, PR_SET_PDEATHSIG), equals(1, SIGKILL)});
  filter.allow("prctl", {equals(0, PR_SET_NO_NEW_PRIVS)});
  filter.allowAll({"close_range", "pidfd_send_signal", "wait4", "seccomp"});
  sandbox.set_problem(filter.load());
  return sandbox;
}

void confineBench() {
  if (waived)
    return;
  Filter filter;
  filter.allowBasics();
  if (const std::string problem = filter.load(); !problem.empty())
    throw Failure(v1::Error::INTERNAL, problem);
}

void waiveSandbox() {
  waived = true;
}

} // namespace looptune
