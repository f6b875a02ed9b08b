// ivdep puts the loop's accesses, and only those, in the group that the loop names.
// RUN: %unoptimised %s | %opt -passes='function(sroa),looptune-attach' -looptune-hint='0=vectorize(assume_safety)' -S | FileCheck %s

// CHECK: store i32 7
// CHECK-NOT: llvm.access.group
// CHECK: br label
// CHECK: load i32{{.*}}!llvm.access.group [[GROUP:![0-9]+]]
// CHECK: store i32{{.*}}!llvm.access.group [[GROUP]]
// CHECK: !{!"llvm.loop.parallel_accesses", [[GROUP]]}
void copy(int *to, const int *from, int n) {
  *to = 7;
  for (int i = 0; i < n; i++)
    to[i] = from[i];
}
