// A body whose dependences lead backward gets vectors once it is reordered. A true cycle is left alone.
// RUN: %simplified -march=x86-64-v3 %s | %opt -passes='looptune-attach,default<O2>' -S \
// RUN:   | FileCheck %s --check-prefix=PLAIN
// RUN: %simplified -march=x86-64-v3 %s | %opt -passes='looptune-attach,default<O2>' \
// RUN:   -looptune-hint='0=outer_reorder(enable)' -looptune-hint='1=outer_reorder(enable)' -S | FileCheck %s

// PLAIN-NOT: store <8 x float>

// CHECK-LABEL: @readsAhead
// CHECK: store <8 x float>
void readsAhead(float *restrict a, float *restrict b, const float *restrict c, long n) {
  for (long i = 0; i < n; i++) {
    a[i] *= c[i];
    b[i] += a[i + 1];
  }
}

// CHECK-LABEL: @cycle
// CHECK-NOT: store <8 x float>
void cycle(float *restrict a, float *restrict b, long n) {
  for (long i = 1; i < n; i++) {
    a[i] = b[i - 1] * 3;
    b[i] = a[i - 1] * a[i];
  }
}
