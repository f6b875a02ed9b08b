// Tables and libm's calls do not keep a nest from its lanes, unless their order would show. Assertions do.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -S 2>%t \
// RUN:   -looptune-hint='0=guard(no_overlap) outer_vectorize(4)' -looptune-hint='2=guard(no_overlap) outer_vectorize(4)' \
// RUN:   -looptune-hint='4=guard(no_overlap) outer_vectorize(4)' -looptune-hint='6=guard(no_overlap) outer_vectorize(4)' \
// RUN:   -looptune-hint='8=guard(no_overlap) outer_vectorize(4)' | FileCheck %s
// RUN: FileCheck %s --check-prefix=SAID --implicit-check-not='no guard' < %t
#include <assert.h>
#include <math.h>
#define EACH(index) for (long index = 0; index == 0 || index < n; index++)
#define LAYER(name, end) void name(double *out, const double *w, long n) { EACH(i) { double sum = 0; EACH(j) sum += w[j * n + i]; end; } }
double table[64];

// SAID: checked: no guard: it has an assertion
LAYER(checked, assert(sum < 9); out[i] = sum)

// CHECK-LABEL: define {{.*}} @logistic
// CHECK-DAG: fadd <4 x double>
// CHECK-DAG: call double @exp(
LAYER(logistic, out[i] = 1 / (1 + exp(-sum)))

// CHECK-LABEL: define {{.*}} @looked_up
// CHECK: fadd <4 x double>
LAYER(looked_up, out[i] = *(sum < 0 ? table : sum > 63 ? table + 63 : table + (long)sum))

// SAID: late: no guard: it has an assertion
LAYER(late, out[i] = sum; assert(sum < 9))

// The value of errno that stands is that of the last lane to set one.
// CHECK-LABEL: define {{.*}} @twice
// CHECK: call ptr @__errno_location
LAYER(twice, out[i] = log(sum) + exp(sum))
