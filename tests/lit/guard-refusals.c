// A loop that cannot have its guards stays as it was, with a reason.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -looptune-hint='1=guard(no_overlap)' \
// RUN:   -looptune-hint='2=guard(no_overlap) guard_value(flag0=1)' -looptune-hint='3=guard(errno)' -looptune-hint='4=guard(errno)' \
// RUN:   -looptune-hint='5=guard_cpu(3)' -looptune-hint='6=guard_cpu(3)' -looptune-hint='7=guard(no_overlap)' \
// RUN:   -looptune-hint='8=guard(no_overlap)' -looptune-hint='9=guard_min_trips(9)' -looptune-hint='10=guard(no_overlap)' \
// RUN:   -looptune-hint='11=guard(no_overlap)' -looptune-hint='12=guard(no_overlap)' -looptune-hint='13=guard_cpu(3)' \
// RUN:   -looptune-hint='14=guard_cpu(3)' -looptune-hint='15=guard_max_trips(4)' -looptune-hint='16=guard_min_trips(4)' \
// RUN:   -looptune-hint='17=guard(no_overlap)' -S 2>&1 | FileCheck %s --implicit-check-not=.guarded --implicit-check-not=looptune.guard.
#include <math.h>
struct Job { int count; unsigned char *bytes; struct Job *next; };
void report(int);

// CHECK: calls: no guard: it calls report
void calls(int *out, int n) { for (int i = 0; i < n; i++) report(out[i]); }

// CHECK: scatters: no guard: it stores to addresses that are not known before it runs
void scatters(struct Job *job, const long *at) { for (int i = 0; i < job->count; i++) job->bytes[at[i]] = 0; }

// CHECK: folds: no guard: it could change which floating-point constants the compiler folds
void folds(unsigned char *out, const float *in, const int *mode, int n) {
  for (int i = 0; i < n; i++)
    out[i] = *mode ? __builtin_sinf(*mode) + in[i] : 0;
}

// CHECK: logs: no guard: another of its calls may use errno
void logs(float *x, int n) { for (int i = 0; i < n; i++) x[i] = sqrtf(x[i]) + logf(x[i]); }

// CHECK: counts: no guard: one of its arrays might hold errno
void counts(int *out, const float *in, int n) { for (int i = 0; i < n; i++) out[i] = sqrtf(in[i]); }

// CHECK: relaxed: no guard: under these flags its results would depend on the CPU
void relaxed(float *x, int n) {
#pragma clang fp contract(fast)
  for (int i = 0; i < n; i++) x[i] = x[i] * x[i] + 1;
}

// CHECK: reorders: no guard: its own pragma reorders floating point
float reorders(const float *x, int n) {
  float sum = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) sum += x[i];
  return sum;
}

// CHECK: device: no guard: it has a volatile or atomic access
void device(volatile int *out, int n) { for (int i = 0; i < n; i++) out[i] = 0; }

// CHECK: wraps: no guard: LLVM miscompiles vector loops
void wraps(unsigned *out, const unsigned *in, unsigned long n) { for (unsigned i = 0; i < n; i++) out[i & 7] += in[i]; }

// CHECK: walks: no guard: its trip count is not known
void walks(struct Job *job) { for (; job; job = job->next) job->count = 0; }

// The first store may be what makes `job->next` valid, so nothing is loaded through it before the loop.
// CHECK: repairs: no guard: it stores to addresses that are not known before it runs
void repairs(struct Job *job, unsigned char *out, int n) {
  for (int i = 0; i < n; i++) {
    out[i] = 0;
    job->next->bytes[i] = 1;
  }
}

// CHECK: publishes: no guard: one of its local arrays outlives it
extern const int *current;
void publishes(const int *in, int n) {
  for (int i = 0; i < n; i++) {
    int pair[2] = {in[i], i};
    current = pair;
    if (in[i] > 5) { report(0); break; }
  }
}

// CHECK: chooses: no guard: one of its local arrays outlives it
void print(const char *);
void chooses(const char *const *names, const int *at, int n) {
  for (int i = 0; i < n; i++) {
    char number[4] = {'#', '0' + i % 10};
    const char *name = names[i] ? names[i] : number;
    if (name[at[i]] == '3') { print(name); break; }
  }
}

typedef double Doubles __attribute__((vector_size(32)));
typedef int Ints __attribute__((vector_size(16)));
// CHECK: narrows: no guard: it takes or gives wide vectors
void narrows(Ints *out, const Doubles *step, int n) {
  const Ints narrow = __builtin_convertvector(*step, Ints);
  for (int i = 0; i < n; i++) out[i] += narrow;
}

// CHECK: picks: no guard: it takes or gives wide vectors
void picks(Doubles *out, const Doubles *in, int *counts, int n) {
  Doubles first = in[0], picked = in[1];
  for (int i = 0; i < n; i++) {
    if (counts[i] < 0) { picked = first; break; }
    counts[i]++;
  }
  *out = picked;
}

// Either test bounds one version's count, so that it could be unrolled and folded.
// CHECK: ramps: no guard: it could change which floating-point constants the compiler folds
void ramps(float *out, int n) { for (int i = 0; i < n; i++) out[i] = sinf((float)i); }
// CHECK: rampsAgain: no guard: it could change which floating-point constants the compiler folds
void rampsAgain(float *out, int n) { for (int i = 0; i < n; i++) out[i] = sinf((float)i); }

// CHECK: tangles: no guard: it jumps into the middle of a loop
void tangles(struct Job *job, char *out, const int *odd, int n) {
  for (int j = 0; j < n; j++) {
    int i = 0, step = job->count;
    if (!odd[j]) goto second;
  first:
    out[i++ & 15] += step, step = job->count;
    if (i > 9) continue;
  second:
    out[i++ & 15] ^= step, step = job->count;
    if (i <= 9) goto first;
  }
}
