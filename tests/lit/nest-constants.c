// A program's constants keep a hint from its nest only where the plain build might fold a product of two of them.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='2=outer_jam(2) guard(no_overlap)' \
// RUN:   -looptune-hint='6=outer_jam(2) guard(no_overlap)' -looptune-hint='10=outer_jam(2) guard(no_overlap)' \
// RUN:   -looptune-hint='12=outer_jam(2) guard(no_overlap)' -looptune-hint='16=guard_min_trips(1)' -S 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not="no guard"
#define EACH(index, count) for (int index = 0; index < count; index++)
#define SUMS(count) EACH(i, count) { sums[i] = 0; EACH(j, count) sums[i] += a[i][j] * x[j]; out[i] += sums[i] * 0.3; }

// No compiler unrolls the filling of so large an array, and a product with the sum's first 0 is exact.
void large(double (*a)[400], double *x, double *sums, double *out) {
  EACH(i, 400) EACH(j, 400) a[i][j] = x[j] = 0.1 * j;
  SUMS(400)
}

// Only a hint could get this nest unrolled, so its products are pinned.
__attribute__((target("fma"))) void small(double (*a)[40], double *x, double *sums, double *out) {
  EACH(i, 40) EACH(j, 40) a[i][j] = x[j] = 0.1 * j;
  SUMS(40)
}

// CHECK: row: no guard: it could change which floating-point constants the compiler folds
void row(double (*restrict a)[40], double *restrict x) {
  EACH(i, 40) EACH(j, 40) a[i][j] = x[j] = 0.1 * j;
  EACH(i, 400) EACH(j, 40) a[i][j] += x[j] * 0.3;
}

// CHECK: biased: no guard: it could change which floating-point constants the compiler folds
void biased(double (*a)[400], double *x, double *sums, double *out, int n) {
  EACH(i, 400) { sums[i] = 0.7; EACH(j, n) sums[i] += a[i][j] * x[j]; out[i] += sums[i] * 0.3; }
}

// Some thousand bytes are few vectors.
// CHECK: bytes: no guard: it could change which floating-point constants the compiler folds
void bytes(unsigned char (*restrict table)[128], float *out) {
  EACH(i, 40) EACH(j, 128) table[i][j] = i * 5 + j * j;
  EACH(j, 128) out[j] += table[3][j] * 0.1f;
}

// CHECK-LABEL: define {{.*}} @large(
// CHECK-NOT: @llvm.fma.
// CHECK-LABEL: define {{.*}} @small(
// CHECK-NOT: @llvm.fmuladd
// CHECK: @llvm.fma.
// CHECK-NOT: @llvm.fmuladd
// CHECK-LABEL: define {{.*}} @row(
