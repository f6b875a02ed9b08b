// Exits with the number of the first kind of system call that fails with EINTR or transfers only a part.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 4 << 20 };
static unsigned char block[SIZE], copy[SIZE];
static volatile unsigned hash;

static void stir(int n) {
  unsigned h = hash;
  for (int i = 0; i < n; i++) h = h * 31 + block[i];
  hash = h;
}

static int waits(void) {
  struct epoll_event event;
  int poller = epoll_create1(0);
  for (int call = 0; call < 400; call++) {
    stir(20000 + call * 7919 % 200000);
    if (epoll_wait(poller, &event, 1, 1) != 0) return 0;
  }
  // The child's end sends a signal that only a traced process would notice.
  if (fork() == 0) _exit(usleep(10000));
  if (epoll_wait(poller, &event, 1, 50) != 0 || wait(0) < 0) return 0;
  // These come more often than the wait lasts.
  signal(SIGALRM, SIG_IGN);
  ualarm(5000, 5000);
  return epoll_wait(poller, &event, 1, 50) == 0 && (ualarm(0, 0), 1);
}

static int reads(void) {
  struct iovec halves[] = {{block, SIZE / 2}, {block + SIZE / 2, SIZE / 2}};
  int random = open("/dev/urandom", O_RDONLY);
  return read(random, block, SIZE) == SIZE && getrandom(block, SIZE, 0) == SIZE && readv(random, halves, 2) == SIZE;
}

static int transfers(void) {
  struct iovec halves[] = {{block, SIZE / 2}, {block + SIZE / 2, SIZE / 2}};
  struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
  int ends[2], status, whole = 1;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (fork() == 0) {
    for (int call = 0; call < 30; call++)
      if (recv(ends[1], copy, SIZE, MSG_WAITALL) != SIZE || memcmp(block, copy, SIZE) != 0) _exit(1);
    _exit(0);
  }
  close(ends[1]);
  for (int call = 0; call < 10; call++)
    whole &= write(ends[0], block, SIZE) == SIZE && writev(ends[0], halves, 2) == SIZE && sendmsg(ends[0], &message, 0) == SIZE;
  close(ends[0]);
  return wait(&status) > 0 && status == 0 && whole;
}

int main(void) { return !waits() ? 1 : !reads() ? 2 : !transfers() ? 3 : 0; }
