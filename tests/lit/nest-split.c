// The trips that a triangle's rows have in common get the lanes, and the rest stays scalar.
// RUN: %simplified -g %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_vectorize(4) outer_split(enable)' \
// RUN:   -looptune-hint='2=guard_min_trips(1)' -looptune-hint='3=outer_vectorize(4) outer_split(enable) guard(enclosed)' \
// RUN:   -looptune-hint='5=outer_jam(2) outer_split(enable)' -looptune-hint='7=outer_split(enable)' \
// RUN:   -looptune-hint='9=outer_jam(2) outer_split(enable)' -looptune-hint='11=outer_jam(2) outer_split(enable)' -S 2>&1 | FileCheck %s

// CHECK: square: no guard: it starts with no inner loop whose count grows or shrinks steadily
// CHECK: alone: no guard: a split needs outer_vectorize or outer_jam on the same loop
// CHECK: carries: no guard: its inner loop needs a value of the iteration before
// CHECK: scatters: no guard: one iteration may touch what another stores

// CHECK-LABEL: define {{.*}} @backward(
// CHECK-DAG: fmuladd.v4f32
// CHECK-DAG: fdiv float
void backward(const float *a, float *x, int n) {
  for (int i = n - 1; i >= 0; i--) { float sum = x[i]; for (int j = n - 1; j > i; j--) sum -= a[i * n + j] * x[j]; x[i] = sum / a[i * n + i]; }
}

// LLVM makes `j * n` a phi after the inner loop. The sums stay in a register, so rows are loaded in blocks.
// CHECK-LABEL: define {{.*}} @inPlace(
// CHECK: load <2 x double>
// CHECK-NOT: store
// CHECK: fmuladd.v4f64
// CHECK-NOT: store
// CHECK: fmuladd.v4f64
void inPlace(int n, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) { for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k]; a[i][j] /= a[j][j]; }
}

void square(float *x, int n) { for (int i = 0; i < n; i++) { float sum = 0; for (int j = 0; j < n; j++) sum += x[j]; x[i] = sum; } }
void alone(float *x, int n) { for (int i = 0; i < n; i++) { float sum = 0; for (int j = 0; j < i; j++) sum += x[j]; x[i] = sum; } }
int carries(int *x, int n) { int sum = 0; for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) sum += x[j] * i; return sum; }
void scatters(float *x, const int *at, int n) { for (int i = 0; i < n; i++) { float sum = 0; for (int j = 0; j < i; j++) sum += x[at[j]]; x[i] = sum; } }
