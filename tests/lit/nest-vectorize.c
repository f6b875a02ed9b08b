// Lanes are columns, each with its sum in the order of the source, and four rows share each load of `b`.
// RUN: %simplified -g %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_jam(4) guard(no_overlap)' \
// RUN:   -looptune-hint='1=outer_vectorize(8) guard(enclosed)' -S | FileCheck %s --implicit-check-not=reassoc --implicit-check-not=vector.reduce

// CHECK: phi <8 x float>{{.*[[:space:]].*}}phi <8 x float>
// CHECK: [[B:%.*]] = load <8 x float>, {{.*}}!dbg
// CHECK-COUNT-4: call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %{{.*}}, <8 x float> [[B]], {{.*}}!dbg
// CHECK-COUNT-4: store <8 x float>
void product(const float *a, const float *b, float *c, long n) {
  if (n < 1) return;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      float sum = 0;
      for (long k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
