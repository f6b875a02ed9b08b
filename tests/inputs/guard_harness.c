// Runs each pair of loops on the same inputs, and prints where memory, the result, errno or a flag differ. The arrays
// and the struct slide past each other an element at a time, so every test of overlap passes, fails and just misses.
#include "guard_job.h"

#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

extern const struct Pair pairs[];
extern const int pairCount;

enum { Bytes = 12288, Out = 4096, Far = 8192, FarJob = 64, NextJob = 128 };
static unsigned char *arena, filling[Bytes], before[Bytes];
static _Alignas(double) unsigned char expected[Bytes];
static sigjmp_buf escape;
static long compared;

static volatile int ticksLeft;

static void leave(int signal) {
  if (signal != SIGVTALRM || --ticksLeft == 0)
    siglongjmp(escape, signal);
}

struct Outcome {
  int signal, error, flags;
  long result;
};

struct Input {
  int n, m, k;
  // Offsets in the arena. A negative one stands for a null pointer.
  int out, in, job;
};

static void *at(int offset) { return offset < 0 ? NULL : arena + offset; }

static struct Outcome run(Loop *loop, struct Input input, int ticks) {
  struct Outcome outcome = {0};
  memcpy(arena, before, Bytes);
  ticksLeft = ticks;
  if ((outcome.signal = sigsetjmp(escape, 0)) == 0) {
    errno = 0;
    feclearexcept(FE_ALL_EXCEPT);
    outcome.result = loop(at(input.job), at(input.out), at(input.in), input.n, input.m, input.k);
    outcome.error = errno;
    outcome.flags = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  }
  return outcome;
}

// The sum of two NaNs may have either's payload, so any NaN equals any other.
static int isSameMemory(struct Pair pair) {
  for (int at = 0; pair.real && memcmp(expected + at, arena + at, Bytes - at) != 0; at += pair.outBytes) {
    const void *one = expected + at, *other = arena + at;
    if (memcmp(one, other, pair.outBytes) != 0 && !(pair.outBytes == 4 ? isnan(*(float *)one) && isnan(*(float *)other)
                                                                       : isnan(*(double *)one) && isnan(*(double *)other)))
      return 0;
  }
  return pair.real || memcmp(expected, arena, Bytes) == 0;
}

static int differs(int index, struct Input input) {
  struct Job job = {input.n, input.m, input.k, -16U, at(input.out), at(input.in), at(input.out),
                    input.out < 0 ? NULL : arena + input.out + input.n, input.out < 0 ? NULL : at(NextJob), 0.7f};
  memcpy(before, filling, Bytes);
  memcpy(before + NextJob, &job, sizeof job);
  if (input.job >= 0)
    memcpy(before + input.job, &job, sizeof job);
  // An input on which the plain loop crashes or runs away says nothing.
  const struct Outcome plain = run(pairs[index].plain, input, 2);
  if (plain.signal != 0)
    return 0;
  memcpy(expected, arena, Bytes);
  const struct Outcome guarded = run(pairs[index].guarded, input, 500);
  ++compared;
  if (guarded.signal == 0 && guarded.result == plain.result && guarded.error == plain.error && (guarded.flags & ~plain.flags) == 0 &&
      isSameMemory(pairs[index]))
    return 0;
  printf("%d: n=%d m=%d k=%d out=%d in=%d job=%d: signal %d, result %ld for %ld, errno %d for %d, flags %d for %d\n", index, input.n, input.m, input.k,
         input.out, input.in, input.job, guarded.signal, guarded.result, plain.result, guarded.error, plain.error, guarded.flags, plain.flags);
  return 1;
}

static void check(int index) {
  static const int counts[] = {0, 1, 3, 4, 5, 6, 16, 17, 37};
  const int outBytes = pairs[index].outBytes, inBytes = pairs[index].inBytes;
  for (unsigned count = 0; count < sizeof counts / sizeof *counts; ++count)
    for (int m = 0; m <= 5; ++m)
      for (int k = 3; k <= 5; ++k) {
        const int n = counts[count];
        if (differs(index, (struct Input){n, m, k, Out, Far, FarJob}) || differs(index, (struct Input){n, m, k, -1, -1, FarJob}) ||
            (n * m == 0 && differs(index, (struct Input){n, m, k, -1, -1, -1})))
          return;
      }
  for (int n = 6; n <= 37; n += 31) {
    const int reach = 4 * (n + 2) * (outBytes > inBytes ? outBytes : inBytes);
    for (int shift = -reach; shift <= reach; shift += inBytes)
      if (differs(index, (struct Input){n, 4, 4, Out, Out + shift, FarJob}))
        return;
    // Nothing lies beyond either end of the arena.
    for (int gap = 0; gap <= reach; gap += 3 * inBytes)
      if (differs(index, (struct Input){n, 4, 4, Out, Bytes - gap, FarJob}) || differs(index, (struct Input){n, 4, 4, Out, gap, Far}) ||
          differs(index, (struct Input){n, 4, 4, Bytes - gap / inBytes * outBytes, Out, FarJob}))
        return;
    for (int shift = -(int)sizeof(struct Job) - 8; shift <= reach; shift += outBytes)
      if (differs(index, (struct Input){n, 4, 4, Out - shift, Far, Out}))
        return;
  }
}

int main(void) {
  // A pointer whose low bytes were overwritten still points into this reservation.
  const size_t reserved = (size_t)1 << 37;
  arena = (unsigned char *)mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) + reserved / 2;
  if (mprotect(arena, Bytes, PROT_READ | PROT_WRITE) != 0)
    return 2;
  // Mostly small numbers, so that data can serve as indices.
  for (unsigned byte = 0, state = 1; byte < Bytes; ++byte) {
    state = state * 1664525 + 1013904223;
    filling[byte] = (state >> 24) % 72 + (state >> 16 & 3 ? 0 : 128);
  }
  const struct sigaction action = {.sa_handler = leave, .sa_flags = SA_NODEFER};
  for (const int *signal = (const int[]){SIGSEGV, SIGBUS, SIGFPE, SIGVTALRM, 0}; *signal; ++signal)
    sigaction(*signal, &action, NULL);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
  for (int index = 0; index < pairCount; ++index)
    check(index);
  printf("compared %ld\n", compared);
}
