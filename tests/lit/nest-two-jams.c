// The tests of the inner jam make LLVM give the outer loop a new counter, which the outer jam must carry.
// RUN: %simplified -fno-strict-aliasing %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_jam(2) guard(no_overlap) guard_cpu(3)' \
// RUN:   -looptune-hint='2=outer_jam(2) guard(enclosed)' -S 2>&1 | FileCheck %s --implicit-check-not="no guard"

// The source has four stores, and each jam multiplies those inside its loop.
// CHECK: define {{.*}}@counted(
// CHECK: call {{.*}}@counted.guarded.v3(
// CHECK: define {{.*}}@counted.guarded.v3(
// CHECK-COUNT-20: store i8 %{{.*}}!alias.scope
void counted(unsigned char *out, const short *in, int n, int m, int k) {
  for (int i = n - 1; i >= 0; i--) {
    unsigned char first = out[i];
    for (long j = 1; j <= n; j += 3) {
      unsigned char total = 0;
      for (long l = k - 3; l < m; l++)
        for (int q = 0; q < m; q++) {
          out[(l * n + i) * n + j] += total += in[in[j] & 15];
          if (q == i)
            break;
        }
      out[i * n + j] = out[j * n + i] = total;
    }
    out[i] += first;
  }
}
