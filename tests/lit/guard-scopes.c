// `from` and `to` differ only within one step, so the copy declares the scopes that say so in each.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='1=guard_min_trips(2)' -S | FileCheck %s

// CHECK: phi ptr
// CHECK: noalias.scope.decl(metadata [[FROM:![0-9]+]])
// CHECK: load i32, {{.*}}!alias.scope [[FROM]]
extern int even[64], odd[64];
void steps(const unsigned char *restrict at, int count, int n) {
  int *from = even, *to = odd;
  for (int step = 0; step < count; step++) {
    for (int i = 0; i < n; i++)
      to[at[i]] = from[i] * 3 + 1;
    int *old = from;
    from = to, to = old;
  }
}
