// A maximum of magnitudes becomes one of integers. One of signed numbers stays, since it keeps the first of two zeros.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(extremes)' \
// RUN:   -looptune-hint='1=guard(extremes)' -S | FileCheck %s
// RUN: %simplified -fno-signed-zeros %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(extremes)' -S \
// RUN:   | FileCheck %s --check-prefix=ZEROS
// ZEROS-NOT: fcmp uno

// CHECK-LABEL: @largestChange(
// CHECK: fcmp uno float
// CHECK: @llvm.smax.i32
// CHECK: br {{.*}}!llvm.loop
// CHECK: icmp slt i32 %{{.*}}, 0
// CHECK: fcmp ogt float
float largestChange(float *now, const float *before, int n) {
  float worst = 0;
  for (int i = 0; i < n; i++) {
    float change = __builtin_fabsf(now[i] - before[i]);
    now[i] = before[i];
    if (change > worst) worst = change;
  }
  return worst;
}

// CHECK-LABEL: @largest(
// CHECK-NOT: @llvm.smax.i32(i32 %{{[^,]*}}, i32 %
// CHECK: ret float
float largest(float *now, int n) {
  float most = -1;
  for (int i = 0; i < n; i++)
    if ((now[i] *= 3) > most) most = now[i];
  return most;
}
