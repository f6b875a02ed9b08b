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
