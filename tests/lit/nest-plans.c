// Each step prints its plan before it is emitted, and a refusal has its code.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-print-plans -looptune-hint='0=outer_vectorize(4)' \
// RUN:   -looptune-hint='2=outer_vectorize(4)' -looptune-hint='4=outer_jam(2)' -S 2>&1 | FileCheck %s
#define EACH(index) for (long index = 0; index == 0 || index < n; index++)

// CHECK: runs 4 lanes, with `arg0`, `arg2` consecutive
void columns(float *restrict out, const float *a, long n) { EACH(i) { float sum = 0; EACH(j) sum += a[j * n + i]; out[i] = sum; } }

// A row starts where the one before ends, which LLVM turns into a value that the loop carries.
// CHECK: runs 4 lanes, with {{.*}} gathered
void sparse(float *restrict y, const float *value, const int *column, const int *start, const float *x, long n) {
  EACH(i) { float sum = 0; for (int k = start[i]; k < start[i + 1]; k++) sum += value[k] * x[column[k]]; y[i] = sum; }
}

// CHECK: totals: no guard: each iteration needs a value of the one before [serial]
float totals(const float *a, long n) { float sum = 0; EACH(i) EACH(j) sum += a[i * n + j]; return sum; }
