// Vectors only look for the next element above the record, and the scalar loop takes it.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=search_vectorize(16)' -S \
// RUN:   | FileCheck %s --implicit-check-not=vector.reduce.fm --implicit-check-not="select <16"

// CHECK-LABEL: define {{.*}}@largest.guarded.search(
// CHECK: fcmp ogt <16 x float>
long largest(const float *a, long n) {
  float most = 0;
  long at = -1;
  for (long i = 0; i < n; i++)
    if (a[i] > most)
      most = a[i], at = i;
  return at;
}

// RUN: %simplified -ffp-contract=fast %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='1=search_vectorize(16)' -S 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FUSED
// FUSED: scored: no guard: it has a product that may or may not be fused with a sum
float scored(const float *a, const float *b, long n) {
  float most = 0, part = 0;
  for (long i = 0; i < n; i++)
    if (a[i] * b[i] + a[i] > most)
      most = a[i] * b[i] + a[i], part = a[i] * b[i];
  return part;
}
