// The reference is dead after `release`, so nothing is read through it that the loop would not read.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -S | FileCheck %s

// CHECK: call {{.*}}release{{.*}}(ptr {{.*}}[[JOB:%[0-9a-z]+]])
// CHECK-NOT: load i32, ptr [[JOB]],
// CHECK: phi i64
struct Job { int total; };
void release(Job *);
void share(Job &job, int *out, const int *parts, int n) {
  release(&job);
  for (int i = 0; i < n; i++)
    out[i] = parts[i] ? job.total / parts[i] : 0;
}
