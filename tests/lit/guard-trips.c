// Only the copy gets LLVM's hint, and the original keeps the one in its source.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=vectorize_width(32) guard_min_trips(100) guard_max_trips(5000)' -S | FileCheck %s

// CHECK: add {{.*}}, -100
// CHECK: icmp ult {{.*}}, 4901
// CHECK: br {{.*}}!llvm.loop [[COPY:![0-9]+]]
// CHECK: br {{.*}}!llvm.loop [[ORIGINAL:![0-9]+]]
// CHECK: [[COPY]] = distinct !{[[COPY]], [[PROGRESS:![0-9]+]], {{![0-9]+}}, [[WIDTH:![0-9]+]],
// CHECK: [[WIDTH]] = !{!"llvm.loop.vectorize.width", i32 32}
// CHECK: [[ORIGINAL]] = distinct !{[[ORIGINAL]], [[PROGRESS]], [[OWN:![0-9]+]]}
// CHECK: [[OWN]] = !{!"llvm.loop.unroll.count", i32 3}
long sum(const signed char *bytes, long n) {
  long total = 0;
#pragma clang loop unroll_count(3)
  for (long i = 0; i < n; i++)
    total += bytes[i];
  return total;
}
