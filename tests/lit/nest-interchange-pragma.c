// A pragma that asks to vectorise an inner loop does not follow it outside, where LLVM would warn of it.
// RUN: %simplified %s | %opt '-passes=looptune-attach,default<O3>' -looptune-hint='0=outer_interchange(enable) guard(no_overlap)' -S 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning --implicit-check-not="no guard"

// CHECK: alias.scope
void scale(float *out, const float *a, long n) {
  for (long i = 0; i < n; i++)
#pragma clang loop vectorize(enable)
    for (long j = 0; j < n; j++)
      out[j * n + i] = a[j * n + i] * 2;
}
