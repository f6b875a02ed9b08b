// A loop that cannot have its guards stays as it was, with a reason.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -looptune-hint='1=guard(no_overlap)' \
// RUN:   -looptune-hint='2=guard(no_overlap) guard_value(flag0=1)' -looptune-hint='3=guard(errno)' -looptune-hint='4=guard(errno)' \
// RUN:   -looptune-hint='5=guard_cpu(3)' -looptune-hint='6=guard_cpu(3)' -looptune-hint='7=guard(no_overlap)' \
// RUN:   -looptune-hint='8=guard(no_overlap)' -looptune-hint='9=guard_min_trips(9)' -looptune-hint='10=guard(no_overlap)' \
// RUN:   -S 2>&1 | FileCheck %s --implicit-check-not=.guarded --implicit-check-not=looptune.guard.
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
    out[i] = *mode ? (float)*mode * 0.1f + in[i] : 0;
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
