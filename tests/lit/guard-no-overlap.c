// The bound and the gain are read once, before the test. The copy has alias scopes, and the original keeps its reloads.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -S | FileCheck %s

// CHECK-LABEL: @add(
// CHECK: ptrtoint ptr %{{.*}} to i64
// CHECK: call void @llvm.experimental.noalias.scope.decl
// CHECK: load i8, {{.*}}!alias.scope [[IN:![0-9]+]], !noalias [[OUT:![0-9]+]]
// CHECK-NOT: load i32
// CHECK: store i8 {{.*}}!alias.scope [[OUT]], !noalias [[IN]]
// CHECK: load i8
// CHECK: load i32
// CHECK: store i8 {{[^!]*}}!tbaa !{{[0-9]+$}}
// CHECK-NOT: looptune.guard.
struct Job { int count, gain; };
void add(unsigned char *out, const unsigned char *in, const struct Job *job) {
  for (int i = 0; i < job->count; i++)
    out[i] = in[i] + job->gain;
}
