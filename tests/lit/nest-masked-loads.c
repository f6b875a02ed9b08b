// A lane that is not loaded holds zero, since what is left in a register may read as a signalling NaN.
// RUN: %simplified %s | %opt -passes='looptune-attach,default<O2>' \
// RUN:   -looptune-hint='0=outer_vectorize(4)' -S | FileCheck %s --implicit-check-not='call{{.*}}masked.{{load|gather}}{{.*}}poison)'

// CHECK: call {{.*}} @llvm.masked.gather{{.*}} zeroinitializer)
void lowerTriangle(double *restrict out, const double *rows, long n) {
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long j = 0; j < i; j++)
      sum += rows[i * n + j] * rows[j];
    out[i] = sum;
  }
}
