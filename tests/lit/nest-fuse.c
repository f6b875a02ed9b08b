// Sibling loops run as one, with a lead where the later one needs it.
// RUN: %simplified -g %s | %opt -passes=looptune-attach,looptune-guard -looptune-print-plans \
// RUN:   -looptune-hint='0=outer_fuse(2) guard_siblings(2)' -looptune-hint='2=outer_fuse(2) guard_siblings(2) guard(no_overlap)' \
// RUN:   -looptune-hint='4=guard_min_trips(1)' -looptune-hint='5=outer_fuse(2) guard(enclosed)' \
// RUN:   -looptune-hint='9=outer_fuse(2) guard_siblings(2)' -looptune-hint='11=outer_fuse(2) guard_siblings(2)' \
// RUN:   -looptune-hint='13=outer_fuse(2)' -S 2>&1 | FileCheck %s

// CHECK: the loop at line [[#@LINE+3]] runs together with the loop at line [[#@LINE+4]]{{$}}
float moments(const float *a, int n, int m) {
  float sum = 0, squares = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  for (int i = 0; i < m; i++) squares += a[i] * a[i];
  return squares - sum;
}

// CHECK: the loop at line [[#@LINE+2]] runs together with the loop at line [[#@LINE+3]], ahead by 2
void smooth(const float *a, float *b, float *c, int n) {
  for (int i = 0; i < n + 2; i++) b[i] = a[i] / 3;
  for (int i = 0; i < n; i++) c[i] = b[i] / b[i + 2];
}

// CHECK: the loop at line [[#@LINE+3]] runs together with the loop at line [[#@LINE+5]], ahead by 1
void relax(long steps, long n, double a[restrict n][n], double b[restrict n][n]) {
  for (long t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 0; j < n; j++) b[i][j] = a[i - 1][j] + a[i + 1][j];
    for (long i = 1; i < n - 1; i++)
      for (long j = 0; j < n; j++) a[i][j] = b[i - 1][j] + b[i + 1][j];
  }
}

// CHECK: normalise: no guard: the next loop needs a value that is not known before it
void normalise(float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  for (int i = 0; i < n; i++) a[i] /= sum;
}

// CHECK: mirror: no guard: the next loop may touch what it touches much later
void mirror(float *restrict a, float *restrict b, int n) {
  for (int i = 0; i < n; i++) a[i] *= 3;
  for (int i = 0; i < n; i++) b[i] = 1 + a[n - 1 - i];
}

// CHECK: apart: no guard: too few loops follow it, or guard_siblings has not put them in its copy
void apart(float *restrict a, float *restrict b, int n) {
  for (int i = 0; i < n; i++) a[i] *= 3;
  for (int i = 0; i < n; i++) b[i] *= 5;
}

// After the remainders comes one loop with both sums, and one load.
// CHECK-LABEL: define {{.*}} @moments(
// CHECK: @llvm.fmuladd.f32
// CHECK: [[ELEMENT:%[0-9]+]] = load float
// CHECK-NEXT: fadd float {{.*}}, [[ELEMENT]]
// CHECK-NEXT: add
// CHECK-NEXT: @llvm.fmuladd.f32(float [[ELEMENT]]
