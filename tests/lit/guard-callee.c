// A nest that calls through a pointer gets the body of the function that the pointer is tested to hold.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -S 2>%t \
// RUN:   -looptune-hint='0=guard(no_overlap) guard_callee(squash)' -looptune-hint='1=guard_callee(squash)' \
// RUN:   -looptune-hint='2=guard_callee(elsewhere)' -looptune-hint='3=guard_callee(weak)' | FileCheck %s
// RUN: FileCheck %s --check-prefix=SAID < %t
typedef float Step(float);
float squash(float x) { return x / (1 + x * x); }
float elsewhere(float x);
__attribute__((weak)) float weak(float x) { return x + 1; }

// CHECK-LABEL: define {{.*}} @each(
// CHECK-DAG: icmp eq ptr {{.*}}@squash
// CHECK-DAG: fdiv float
// CHECK-DAG: call float %
void each(float *out, const float *in, Step *step, long n) { for (long i = 0; i < n; i++) out[i] = step(in[i]); }

// SAID: several: no guard: the pointer that it calls through may change as it runs
void several(float *out, Step **steps, long n) { for (long i = 0; i < n; i++) out[i] = steps[i](out[i]); }

// SAID: undefined: no guard: elsewhere is not defined in its file, or another library could replace it
void undefined(float *out, Step *step, long n) { for (long i = 0; i < n; i++) out[i] = step(out[i]) * 2; }

// SAID: replaced: no guard: weak is not defined in its file, or another library could replace it
void replaced(float *out, Step *step, long n) { for (long i = 0; i < n; i++) out[i] = step(out[i]) * 3; }
