// Each mechanism for calls of libm and for memory has a plan, and says so.
// RUN: %simplified -g -march=x86-64-v4 %s | %opt -passes=looptune-attach,looptune-guard -looptune-print-plans \
// RUN:   -looptune-hint='0=outer_vectorize(32) guard(libm) guard(no_overlap)' -looptune-hint='1=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='2=outer_vectorize(8) guard(no_overlap)' -looptune-hint='3=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='4=outer_vectorize(8) outer_pack(enable) guard(no_overlap)' -looptune-hint='5=outer_vectorize(8) outer_pack(enable)' \
// RUN:   -looptune-hint='6=outer_prefetch(16)' -looptune-hint='7=outer_prefetch(16)' -looptune-hint='8=outer_prefetch(16)' \
// RUN:   -looptune-hint='9=outer_time_tile(4)' -looptune-hint='12=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -disable-output 2>&1 | FileCheck %s
#include <math.h>

// CHECK: line [[#@LINE+3]] runs 32, then up to 16 lanes
// CHECK-NEXT: calls libm only for the lanes
void waves(float *out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = expf(in[i]) * sinf(in[i]) + logf(in[i]);
}

// CHECK: line [[#@LINE+3]] runs 8, then 4 lanes
// CHECK-NOT: calls libm only
void unknown_library(float *out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = expf(in[i]);
}

struct Cells { int count; float *depth; };

// CHECK: line [[#@LINE+2]] runs 8, then up to 8 lanes
void beside_a_field(struct Cells *cells, const float *rain) {
  for (int i = 0; i < cells->count; i++) if (rain[i] > 0) cells->depth[i] += rain[i];
}

// CHECK: may_be_null: {{.*}} [loaded-pointer]
void may_be_null(struct Cells *cells, const float *rain, int n) {
  for (int i = 0; i < n; i++) if (rain[i] > 0) cells->depth[i] += rain[i];
}

// CHECK: line [[#@LINE+3]] runs {{.*}} interleaved{{.*}} in order
// CHECK: always: {{.*}} [pack-alone]
void pairs(double *sum, const double (*at)[3], int n) {
  for (int i = 0; i < n; i++) {
    const double r = at[i][0] * at[i][0] + at[i][1] * at[i][1] + at[i][2] * at[i][2];
    if (r < 2) *sum += 1 / r;
  }
}
void always(float *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * 3;
}

// CHECK: line [[#@LINE+4]] prefetches for up to 16
// CHECK: changes_its_index: {{.*}} [nothing-to-fetch]
long look_up(const long *table, const int *at, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) sum += table[at[i]];
  return sum;
}
void changes_its_index(int *next, int n) {
  for (int i = 0; i < n; i++) next[i + 9] = next[100 / next[i]];
}

// CHECK: line [[#@LINE+3]] prefetches both
long bisect(const double *a, long high, double x) {
  long low = 0;
  while (high - low > 1) { const long middle = low + (high - low) / 2; if (a[middle] > x) high = middle; else low = middle; }
  return low;
}

// CHECK: takes 4 iterations over its rows together
// CHECK-NEXT: keep their order
void heat(float *a, float *b, long n, int steps) {
  for (int t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 0; j < n; j++) b[i * n + j] = (a[(i - 1) * n + j] + a[(i + 1) * n + j]) / 2;
    float *c = a; a = b; b = c;
  }
}

// CHECK: line [[#@LINE+4]] runs {{.*}} lane by lane
// CHECK-NOT: in order
static const unsigned char zigzag[] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
void quantise(int *block, const int *step, int n) {
  for (int i = 0; i < n; i++) block[zigzag[i]] = block[zigzag[i]] * step[i] >> 4;
}
