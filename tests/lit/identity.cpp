// A loop's identity follows its nest and what that calls, and neither -g, nor paths, nor edits around it.
// DEFINE: %{list} = clang -O3 -fopenmp -Xclang -disable-llvm-passes -emit-llvm -c -o - %s
// DEFINE: %{print} = %opt -passes='print<looptune-identities>' -disable-output
// RUN: %{list} | %{print} | sort > %t.plain
// RUN: %{list} -g -fmacro-prefix-map=%S=/another/checkout -DELSEWHERE | %{print} | grep -v added | sort > %t.edited
// RUN: diff %t.plain %t.edited
// RUN: FileCheck %s < %t.plain
// RUN: %{list} -DFACTOR=3 | %{print} | sort | comm -13 %t.plain - | FileCheck %s --check-prefix=CALLEE --implicit-check-not=x86-64
// RUN: %{list} -DRESTRICT=__restrict | %{print} | sort | comm -13 %t.plain - | FileCheck %s --check-prefix=ALIAS --implicit-check-not=x86-64
// RUN: %{list} -ffast-math | %{print} | sort | comm -13 %t.plain - | FileCheck %s --check-prefix=FAST --implicit-check-not=x86-64
#include <assert.h>
#ifndef FACTOR
#define FACTOR 2
#endif
#ifndef RESTRICT
#define RESTRICT
#endif

extern "C" {
#ifdef ELSEWHERE
void added(int *a) { while (*a) ++a; }
#line 500
#endif

static int scale(int value) { return FACTOR * value; }

// CALLEE: calls:{{.*}}
void calls(int *a, int n) {
#ifdef ELSEWHERE
  int unrelated = n * n;
  a[0] = unrelated;
#endif
  for (int i = 0; i < n; i++) {
    assert(a[i] > 0);
    a[i] = scale(a[i]);
  }
}

// ALIAS: copies:{{.*}}
void copies(int *RESTRICT to, const int *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i];
}

// CHECK: parallel.omp_outlined:
void parallel(int *a, int n, int add) {
#pragma omp parallel for firstprivate(add)
  for (int i = 0; i < n; i++)
    a[i] += add;
}

// FAST: sums:{{.*}}
float sums(const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}

// CHECK: twins: [[CODE:[0-9a-f]+]] 0 for x86_64 x86-64 -O3
// CHECK-NEXT: twins: [[CODE]] 1
void twins(int *a, int *b, int n) {
  for (int i = 0; i < n; i++)
    a[i]++;
  for (int i = 0; i < n; i++)
    b[i]++;
}
}
