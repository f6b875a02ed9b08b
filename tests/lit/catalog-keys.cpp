// Instantiations share a key; two loops from one macro do not.
// RUN: %unoptimised %s | %opt -passes='print<looptune-loops>' -disable-output | FileCheck %s

#define GRID(n) for (int y = 0; y < n; y++) for (int x = 0; x < n; x++)

// CHECK: grid{{.*}}: loop 0 at [[@LINE+3]]:3: no hint
// CHECK: grid{{.*}}: loop 1 at [[@LINE+2]]:3 in loop 0: no hint
void grid(int *a, int n) {
  GRID(n) a[x] += y;
}

// CHECK: fillIiE{{.*}}: loop 2 at [[@LINE+4]]:3: vectorize_width(4) unroll_count(2)
// CHECK: fillIfE{{.*}}: loop 2 at [[@LINE+3]]:3: vectorize_width(4) unroll_count(2)
template <class T> void fill(T *a, int n) {
#pragma clang loop vectorize_width(4) unroll_count(2)
  while (n--) a[n] = 1;
}
template void fill(int *, int);
template void fill(float *, int);
