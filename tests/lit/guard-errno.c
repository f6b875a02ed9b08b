// The root becomes an instruction, and the library is called once, after the loop, if an argument was negative.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(errno)' -S | FileCheck %s

// CHECK: fcmp olt float [[X:%.*]], 0.0
// CHECK: call float @llvm.sqrt.f32(float [[X]])
// CHECK: br {{.*}}!llvm.loop
// CHECK: call float @sqrtf(float noundef -1.0
#include <math.h>
void roots(float *values, int n) {
  for (int i = 0; i < n; i++)
    values[i] = sqrtf(values[i]);
}
