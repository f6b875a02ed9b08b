// Without mask registers, masks stay in whole registers and lanes are packed by one shuffle.
// RUN: %simplified -march=x86-64-v3 %s | %opt -passes='looptune-attach,default<O2>' \
// RUN:   -looptune-hint='0=outer_vectorize(8)' -looptune-hint='1=outer_vectorize(16)' -S \
// RUN:   | FileCheck %s --check-prefix=AVX2 --implicit-check-not='call{{.*}}vector.compress.v8' --implicit-check-not='phi <16 x i1>'
// RUN: %simplified -march=x86-64-v4 %s | %opt -passes='looptune-attach,default<O2>' \
// RUN:   -looptune-hint='0=outer_vectorize(8)' -looptune-hint='1=outer_vectorize(16)' -S \
// RUN:   | FileCheck %s --check-prefix=AVX512 --implicit-check-not=looptune.packed_orders

// AVX2: @looptune.packed_orders = {{.*}} [2048 x i8]
// AVX512: call <8 x i32> @llvm.experimental.vector.compress
long keepLarge(int *restrict out, const int *in, long n) {
  long kept = 0;
  for (long i = 0; i < n; i++)
    if (in[i] > 100)
      out[kept++] = in[i];
  return kept;
}

// AVX2: phi <8 x i32>
// AVX512: phi <16 x i1>
void countHalvings(int *restrict out, const unsigned *in, long n) {
  for (long i = 0; i < n; i++) {
    int steps = 0;
    for (unsigned x = in[i]; x > 1 && steps < 200; steps++)
      x = x & 1 ? 3 * x + 1 : x / 2;
    out[i] = steps;
  }
}
