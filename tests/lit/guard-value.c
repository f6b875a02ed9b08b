// Each case gets a copy with its constant, in order, and the original comes last.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard_value(divisor0=60) guard_value(divisor0=7)' -S | FileCheck %s

// CHECK: icmp eq i32 %{{.*}}, 60
// CHECK: udiv i32 %{{.*}}, 60
// CHECK: icmp eq i32 %{{.*}}, 7
// CHECK: udiv i32 %{{.*}}, 7
// CHECK: udiv i32 %{{.*}}, %
void bucket(unsigned *values, int n, unsigned width) {
  for (int i = 0; i < n; i++)
    values[i] /= width;
}
