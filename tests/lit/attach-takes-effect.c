// LLVM acts on an attached hint, and on its follow-up.
// RUN: %unoptimised %s | %opt -passes='looptune-attach,default<O3>' -looptune-hint='0=vectorize_width(16) interleave_count(2) unroll_count(3)' -pass-remarks=loop- -disable-output 2>&1 | FileCheck %s

// CHECK: vectorized loop (vectorization width: 16, interleaved count: 2)
// CHECK: unrolled loop by a factor of 3
void triple(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= 3;
}
