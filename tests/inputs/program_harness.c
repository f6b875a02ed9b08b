// Runs the generated programs that it is linked with, each on the same 70 inputs:
//
//   ./plain record NAME:TYPES... | ./hinted compare NAME:TYPES...
//
// TYPES has a letter for each of the arrays a, b, c and d. `compare` prints a program's worst difference, and then "done".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

typedef void Program(void *a, void *b, void *c, void *d, void *x, void *r, int n, int m, int k, int flag, int mask, int shift);

// An array has twice the elements that a subscript can reach, and a margin on both sides.
enum { Arrays = 6, Margin = 64, Elements = 2 * 48 * 48 + 2 * Margin, ArrayBytes = 8 * Elements, Bytes = Arrays * ArrayBytes, Block = 256 };
enum Data { Positive, Mixed, NoneAboveZero, NoneBelowZero, Extreme, Infinite, NotANumber, DataKinds };
enum { SizesForEachData = 10, Assertion = 1000 };
static const char *const dataNames[] = {"positive", "mixed", "none above zero", "none below zero", "extreme", "infinite", "NaN"};

static _Alignas(64) unsigned char arena[Bytes], before[Bytes], expected[Bytes];
static sigjmp_buf escape;

struct Input {
  int n, m, k, flag, mask, shift;
};

struct Outcome {
  // 0, a signal, or Assertion plus the line or the code of the check that failed.
  int end, error, flags;
};

static int flagsAtEnd;

static _Noreturn void leave(int end) {
  flagsAtEnd = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  siglongjmp(escape, end);
}

void __wrap___assert_fail(const char *text, const char *file, unsigned line, const char *function) { leave(Assertion + line); }
void __wrap__FortranAStopStatement(int code) { leave(Assertion + code); }

static unsigned draw(unsigned long *state) {
  *state = *state * 6364136223846793005 + 1442695040888963407;
  return *state >> 33;
}

static int sizeOf(char type) { return type == 'b' ? 1 : type == 's' ? 2 : type == 'd' ? 8 : 4; }

// About one element in a hundred is over 90, which ends a search or fails a check.
static double number(enum Data data, char type, unsigned long *state) {
  const int isReal = type == 'f' || type == 'd', roll = draw(state) % 100;
  const double size = isReal ? 0.05 + draw(state) % 100003 / 33331.0 : 1 + draw(state) % 80, sign = draw(state) % 2 ? 1 : -1;
  if (data == NoneAboveZero || data == NoneBelowZero)
    return roll < 40 ? sign * 0.0 : data == NoneAboveZero ? -size : size;
  if (roll == 0)
    return 97;
  if (data == Positive)
    return size;
  if (roll < 4 && isReal && data != Mixed)
    return data == Infinite ? sign * INFINITY : data == NotANumber ? NAN : sign * (roll == 1 ? 1e-30 : type == 'f' ? 1e30 : 1e200);
  return roll < 15 ? sign * 0.0 : sign * size;
}

static void fill(unsigned char *array, enum Data data, char type, int which) {
  static unsigned char *made[DataKinds][128];
  enum { Spare = 1024 };
  unsigned char **numbers = &made[data][(int)type];
  if (!*numbers) {
    *numbers = malloc(8 * (Elements + Spare));
    unsigned long state = data * 128 + type;
    for (int at = 0; at < Elements + Spare; ++at) {
      const double value = type == 'x' ? draw(&state) % 40 : number(data, type, &state);
      if (type == 'd')
        ((double *)*numbers)[at] = value;
      else if (type == 'f')
        ((float *)*numbers)[at] = value;
      else
        memcpy(*numbers + at * sizeOf(type), &(int){value}, sizeOf(type));
    }
  }
  memcpy(array, *numbers + which * 167 * sizeOf(type), Elements * sizeOf(type));
}

static struct Outcome run(Program *program, struct Input input) {
  unsigned char *const first = arena + 8 * Margin;
  struct Outcome outcome = {0};
  if ((outcome.end = sigsetjmp(escape, 0)) == 0) {
    feclearexcept(FE_ALL_EXCEPT);
    errno = 0;
    program(first, first + ArrayBytes, first + 2 * ArrayBytes, first + 3 * ArrayBytes, first + 4 * ArrayBytes, first + 5 * ArrayBytes,
            input.n, input.m, input.k, input.flag, input.mask, input.shift);
    flagsAtEnd = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  }
  outcome.error = errno;
  outcome.flags = flagsAtEnd;
  return outcome;
}

// Writes the outcome and the blocks that changed, and restores those.
static void record(struct Outcome outcome) {
  fwrite(&outcome, sizeof outcome, 1, stdout);
  for (int at = 0; at < Bytes; at += Block)
    if (memcmp(arena + at, before + at, Block) != 0) {
      fwrite(&at, sizeof at, 1, stdout);
      fwrite(arena + at, Block, 1, stdout);
      memcpy(arena + at, before + at, Block);
    }
  fwrite(&(int){-1}, sizeof(int), 1, stdout);
}

static void take(void *to, size_t bytes) {
  if (fread(to, bytes, 1, stdin) != 1) {
    fputs("the plain build's record ends early\n", stderr);
    exit(2);
  }
}

static double valueAt(const unsigned char *at, char type) {
  return type == 'd' ? *(double *)at : type == 'f' ? *(float *)at : type == 'b' ? *at : type == 's' ? *(short *)at : *(int *)at;
}

enum Gravity { Same, Flags, Results };

static enum Gravity differenceFrom(struct Outcome plain, struct Outcome hinted, const char *types, char *what) {
  if (plain.end != 0 && plain.end < Assertion)
    return sprintf(what, "the plain build gets signal %d", plain.end), Results;
  if (plain.end != hinted.end)
    return sprintf(what, "it ends with %d, not %d", hinted.end, plain.end), Results;
  for (int at = memcmp(arena, expected, Bytes) == 0 ? Bytes : 0; at < Bytes;) {
    const char type = types[at / ArrayBytes];
    if (at % Block == 0 && memcmp(arena + at, expected + at, Block) == 0) {
      at += Block;
      continue;
    }
    const double ours = valueAt(arena + at, type), theirs = valueAt(expected + at, type);
    if (memcmp(arena + at, expected + at, sizeOf(type)) != 0 && !(isnan(ours) && isnan(theirs)))
      return sprintf(what, "%c[%d] is %.17g, not %.17g%s", "abcdxr"[at / ArrayBytes], (at % ArrayBytes - 8 * Margin) / sizeOf(type), ours, theirs,
                     plain.end ? ", when a check fails" : ""), Results;
    at += sizeOf(type);
  }
  if (plain.error != hinted.error)
    return sprintf(what, "errno is %d, not %d", hinted.error, plain.error), Results;
  const int raised = hinted.flags & ~plain.flags;
  if (raised)
    return sprintf(what, "it raises %s", raised & FE_DIVBYZERO ? "divide-by-zero" : raised & FE_OVERFLOW ? "overflow" : "invalid"), Flags;
  return Same;
}

static enum Gravity compare(struct Outcome hinted, const char *types, char *what) {
  struct Outcome plain;
  take(&plain, sizeof plain);
  memcpy(expected, before, Bytes);
  for (int at; take(&at, sizeof at), at >= 0;)
    take(expected + at, Block);
  const enum Gravity gravity = differenceFrom(plain, hinted, types, what);
  memcpy(arena, before, Bytes);
  return gravity;
}

// The sizes lie around the widths and the guarded values of tests/bench/forced_lock.py.
static struct Input inputFor(int index, unsigned long *state) {
  static const int sizes[] = {0, 1, 2, 2, 3, 4, 4, 5, 8, 9, 16, 16, 17, 23, 33, 40, 40};
  static const int usual[][2] = {{40, 40}, {16, 4}, {4, 16}, {37, 2}, {4, 4}};
  const int n = sizes[draw(state) % 17], m = sizes[draw(state) % 17];
  struct Input input = {index < 5 ? usual[index][0] : n, index < 5 ? usual[index][1] : m, 1 + draw(state) % 5};
  input.flag = draw(state) % 2;
  input.mask = (8 << draw(state) % 4) - 1;
  input.shift = draw(state) % 17;
  return input;
}

// Returns whether it differs.
static int try(const char *name, const char *types, int records) {
  Program *program = (Program *)dlsym(RTLD_DEFAULT, name);
  if (!program) {
    fprintf(stderr, "there is no %s\n", name);
    exit(2);
  }
  enum Gravity worst = Same;
  char what[200], report[400];
  unsigned long state = atol(name + strlen("program"));
  memset(before, 0, Bytes);
  for (enum Data data = 0; data < DataKinds; ++data) {
    for (int array = 0; array < Arrays; ++array)
      fill(before + array * ArrayBytes, data, types[array], array);
    memcpy(arena, before, Bytes);
    for (int index = 0; index < SizesForEachData; ++index) {
      const struct Input input = inputFor(index, &state);
      // A call needs less than a millisecond.
      setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 500000}, NULL);
      const struct Outcome outcome = run(program, input);
      const enum Gravity gravity = records ? record(outcome), Same : compare(outcome, types, what);
      if (gravity > worst) {
        worst = gravity;
        sprintf(report, "%s, on %s data with n=%d m=%d k=%d flag=%d mask=%d shift=%d", what, dataNames[data], input.n, input.m, input.k,
                input.flag, input.mask, input.shift);
      }
    }
  }
  if (worst != Same)
    printf("%s: %s\n", name, report);
  return worst != Same;
}

int main(int count, char **words) {
  const int records = count > 1 && strcmp(words[1], "record") == 0;
  const struct sigaction action = {.sa_handler = leave, .sa_flags = SA_NODEFER};
  for (const int *signal = (const int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGVTALRM, 0}; *signal; ++signal)
    sigaction(*signal, &action, NULL);
  int differs = 0;
  for (int at = 2; at < count; ++at) {
    char *const name = strtok(words[at], ":"), types[] = "????xd";
    memcpy(types, strtok(NULL, ":"), 4);
    differs |= try(name, types, records);
  }
  if (!records)
    puts("done");
  return differs;
}
