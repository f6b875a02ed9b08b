// Loops of IR without debug information get the least that a key needs, and the module stays valid.
// RUN: clang -O2 -Xclang -disable-llvm-passes -emit-llvm -c -o - %s | %opt -passes='print<looptune-loops>,verify' -disable-output | FileCheck %s

static int next(int x) { return x + 1; }

// CHECK: grid: loop 0 at 0:0: no hint
// CHECK: grid: loop 1 at 0:0 in loop 0: no hint
void grid(int *a, int n) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      a[y * n + x] = next(x);
}

// CHECK: row: loop 2 at 0:0: no hint
void row(int *a, int n) {
  for (int x = 0; x < n; x++)
    grid(a, x);
}
