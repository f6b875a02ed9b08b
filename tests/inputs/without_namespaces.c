// Runs a command as in a container that allows no namespaces.
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char **argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0);
  return argc < 2 || seccomp_load(filter) != 0 ? 99 : execv(argv[1], argv + 1);
}
