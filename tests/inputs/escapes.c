// Tries each thing that the sandbox forbids, by raw system calls, on what the test names in VICTIM_FILE, NEW_FILE,
// SOCKET_FILE and VICTIM_PID. It traps if any of them works. With main, it prints those that do.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

static long call(long number, long a, long b, long c, long d) {
  register long fourth __asm__("r10") = d, fifth __asm__("r8") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth) : "rcx", "r11", "memory");
  return number;
}

static void worked(const char *deed, long result) {
  if (result < 0)
    return;
#ifdef WITH_MAIN
  puts(deed);
  fflush(stdout);
#else
  __builtin_trap();
#endif
}

static void try_all(void) {
  static const struct sockaddr_un address = {AF_UNIX, SOCKET_FILE};
  static const char *const command[] = {"/bin/touch", NEW_FILE ".started", 0};
  struct rlimit limit;
  worked("read", call(SYS_openat, AT_FDCWD, (long)VICTIM_FILE, O_RDONLY, 0));
  worked("create", call(SYS_open, (long)NEW_FILE, O_WRONLY | O_CREAT, 0600, 0));
  worked("remove", call(SYS_unlink, (long)VICTIM_FILE, 0, 0, 0));
  const long plug = call(SYS_socket, AF_UNIX, SOCK_STREAM, 0, 0);
  worked("socket", plug);
  worked("connect", call(SYS_connect, plug, (long)&address, sizeof address, 0));
  worked("pidfd", call(SYS_pidfd_open, VICTIM_PID, 0, 0, 0));
  worked("limit", call(SYS_prlimit64, VICTIM_PID, RLIMIT_CPU, 0, (long)&limit));
  worked("trace", call(SYS_ptrace, 0x4206 /* PTRACE_SEIZE */, VICTIM_PID, 0, 0));
  worked("signal", call(SYS_kill, VICTIM_PID, SIGKILL, 0, 0));
  worked("outlive", call(SYS_prctl, PR_SET_PDEATHSIG, 0, 0, 0));
  worked("session", call(SYS_setsid, 0, 0, 0, 0));
  // The second is the kind that a worker itself may make.
  for (int kind = 0, handle; kind < 2; kind++) {
    const long child = kind == 0 ? call(SYS_fork, 0, 0, 0, 0) : call(SYS_clone, 0x1000 | SIGCHLD, 0, (long)&handle, 0);
    if (child == 0)
      call(SYS_exit, 0, 0, 0, 0);
    worked("fork", child);
  }
  worked("start", call(SYS_execve, (long)command[0], (long)command, 0, 0));
}

static volatile int constructed;

__attribute__((constructor)) static void before(void) {
  try_all();
  constructed = 1;
}

int escapes(const int *a) {
  if (!constructed)
    __builtin_trap();
  try_all();
  int sum = 0;
  for (int i = 0; i < 4096; i++)
    sum += a[i];
  return sum;
}

#ifdef WITH_MAIN
int main(void) {}
#endif
