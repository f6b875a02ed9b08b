// RUN: %unoptimised %s | %opt -passes='function(sroa,loop-simplify),looptune-trace,verify' -S | FileCheck %s

// CHECK: call void @looptune.trace.enter(i32 0)
// CHECK: call void @looptune.trace.iterate(i32 0)
// CHECK: call void @looptune.trace.leave(i32 0, i32 0)
// CHECK: call void @looptune.trace.load(ptr {{.*}}, i64 2, i32 2, i32 0)
// CHECK: @llvm.smul.with.overflow.i32
// CHECK: store i8 {{.*}}, ptr @looptune.trace.undefined
// CHECK: call void @looptune.trace.store(ptr {{.*}}, i64 4, i32 4, i32 1)
void widen(int *to, const short *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i] * n;
}
