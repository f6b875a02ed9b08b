// Interchange, tiles and Polly change the order of the loops, and never that of one sum.
// RUN: %simplified -g -fno-discard-value-names %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_interchange(enable) guard(no_overlap)' \
// RUN:   -looptune-hint='2=outer_tile(48) guard(no_overlap)' -looptune-hint='4=outer_schedule(polly) guard(no_overlap)' \
// RUN:   -looptune-hint='7=outer_interchange(enable) guard(no_overlap)' -looptune-hint='9=outer_tile(8) guard(no_overlap)' \
// RUN:   -looptune-hint='11=outer_schedule(polly) guard(no_overlap)' -looptune-hint='13=outer_schedule(polly) guard(no_overlap)' \
// RUN:   -looptune-hint='15=guard_min_trips(1)' -S 2>%t.reasons \
// RUN:   | FileCheck %s --implicit-check-not=reassoc
// RUN: FileCheck %s --check-prefix=REFUSED --input-file=%t.reasons --implicit-check-not="no guard"
#define EACH(index) for (long index = 0; index < n; index++)

// The sum waits in `out`, so the copy's inner loop loads and stores it.
// CHECK-LABEL: define {{.*}}@columns(
// CHECK: [[SUM:%.*]] = fadd float {{.*}}!dbg
// CHECK-NEXT: store float [[SUM]]
void columns(float *out, const float *a, long n) {
  EACH(j) {
    float sum = 0;
    EACH(i) sum += a[i * n + j];
    out[j] = sum * 3;
  }
}

// CHECK-LABEL: define {{.*}}@transpose(
// CHECK-COUNT-2: @llvm.umin.i64(i64 {{.*}}, i64 48)
void transpose(float *out, const float *a, long n) { EACH(i) EACH(j) out[j * n + i] = a[i * n + j]; }

// CHECK-LABEL: define {{.*}}@product(
// CHECK: polly.loop
void product(float *c, const float *a, const float *b, int n) { EACH(i) EACH(j) EACH(k) c[i * n + j] += a[i * n + k] * b[k * n + j]; }

// REFUSED: scatters: no guard: another order could change what is read or stored last
void scatters(float *restrict out, const int *places, long n) { EACH(i) EACH(j) out[places[i * n + j]] = j; }

// REFUSED: triangle: no guard: the trip counts in it are not all known before it runs
void triangle(float *out, const float *a, long n) { EACH(i) for (long j = 0; j <= i; j++) out[j * n + i] = a[i * n + j]; }

// REFUSED: wide: no guard: it has a 64-bit bound
void wide(float (*restrict c)[64], float (*a)[64], long n) { EACH(i) EACH(j) c[j][i] += a[i][j]; }

// REFUSED: banded: no guard: it branches on its indices
void banded(float (*restrict c)[64], float (*a)[64], int n, int from) { EACH(i) EACH(j) if (i + j >= from) c[j][i] += a[i][j]; }

// REFUSED: endless: no guard: it never ends
void endless(float *out, long n) { for (;;) EACH(j) out[j] += 1; }
