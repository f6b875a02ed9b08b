// Each mechanism for loops that are only partly parallel has a plan, and says so.
// RUN: %simplified -g -march=x86-64-v3 %s | %opt -passes=looptune-attach,looptune-guard -looptune-print-plans \
// RUN:   -looptune-hint='0=outer_vectorize(8)' -looptune-hint='1=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='2=outer_vectorize(8)' -looptune-hint='3=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='4=outer_vectorize(8) outer_choose_loads(enable) guard(no_overlap)' \
// RUN:   -looptune-hint='5=outer_interior(enable) outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='6=outer_vectorize(8) guard(checks) guard(no_overlap)' -looptune-hint='7=outer_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='8=search_vectorize(8) guard(no_overlap)' -looptune-hint='9=search_vectorize(8) guard(no_overlap)' \
// RUN:   -looptune-hint='10=outer_skew(4)' -looptune-hint='12=outer_interchange(enable) guard(no_overlap)' \
// RUN:   -disable-output 2>&1 | FileCheck %s

// CHECK: line [[#@LINE+3]] runs 8, then 4 lanes, with {{.*}} in order
// CHECK-NEXT: does in order
void scatter(double *pull, const double *x, const int *near, int n) {
  for (int i = 0; i < n; i++) if (x[near[i]] < 2) pull[near[i]] -= 1 / x[near[i]];
}

// CHECK: line [[#@LINE+4]] runs {{.*}} packed
// CHECK-NEXT: running values
int filter(float *out, const float *in, int n) {
  int kept = 0;
  for (int i = 0; i < n; i++) if (in[i] > 0) out[kept++] = in[i];
  return kept;
}

// CHECK: line [[#@LINE+4]] runs 8, then 4 lanes
// CHECK-NOT: in order
unsigned hash(const unsigned char *text, int n) {
  unsigned sum = 1;
  for (int i = 0; i < n; i++) sum = sum * 31 + text[i];
  return sum;
}

// CHECK: line [[#@LINE+2]] runs {{.*}} interleaved
void mix(_Complex float *z, const _Complex float *x, int n) {
  for (int i = 0; i < n; i++) z[i] = x[i] * x[i + 1];
}

// CHECK: line [[#@LINE+3]] chooses between loads
// CHECK-NEXT: consecutive{{$}}
void upwind(double *out, const double *a, const double *wind, int n) {
  for (long i = 1; i < n; i++) out[i] = a[wind[i] > 0 ? i - 1 : i];
}

// CHECK: line [[#@LINE+3]] runs its interior
// CHECK-NEXT: consecutive{{$}}
void clamp(float *out, const float *in, int n, int r) {
  for (int i = 0; i < n; i++) out[i] = in[i - r < 0 ? 0 : i - r] + in[i + r > n - 1 ? n - 1 : i + r];
}

// CHECK: line [[#@LINE+3]] runs 8, then 4 lanes
// CHECK: no guard: it can end early
int checked(float *out, const float *in, int n, unsigned size) {
  for (int i = 0; i < n; i++) { if (3 * i >= size) return 1; out[i] = in[3 * i] / 3; }
  return 0;
}
int unproved(float *out, const float *in, int n, unsigned size) {
  for (int i = 0; i < n; i++) { if (3 * i >= size) return 1; out[i] = in[3 * i] / 3; }
  return 0;
}

// CHECK: line [[#@LINE+3]] skips ahead
// CHECK: [stores-as-it-searches]
void copy_until(int *out, const int *in, int n) {
  for (int i = 0; i < n && in[i] != 9; i++) out[i] = in[i] + 1;
}
void ends_itself(int *a, int n) {
  for (int i = 0; i < n && a[i] != 9; i++) a[i + 5] = i;
}

// CHECK: line [[#@LINE+2]] runs 4 iterations together, each 1 behind
void relax(double *u, long rows, long n) {
  for (long i = 1; i < rows; i++)
    for (long j = 1; j < n; j++) u[i * n + j] = (u[i * n + j - 1] + u[(i - 1) * n + j]) / 3;
}

// CHECK: moves inside {{.*}}, which runs backwards
void smear(float *out, const float *in, const float *shape, int n, int taps) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < taps; k++) out[i + k] += in[i] * shape[k];
}
