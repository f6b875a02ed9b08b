// Just beyond each bound in llvm_release.h, LLVM must not do what the bound rules out. Well within it, it does.
// RUN: clang -std=c++20 -O3 -I%S/../.. -S -emit-llvm -o - %s -march=x86-64 | FileCheck %s
// RUN: clang -std=c++20 -O3 -I%S/../.. -S -emit-llvm -o - %s -march=haswell | FileCheck %s
// RUN: clang -std=c++20 -O3 -I%S/../.. -S -emit-llvm -o - %s -march=znver3 | FileCheck %s
// RUN: clang -std=c++20 -O3 -I%S/../.. -S -emit-llvm -o - %s -march=znver5 | FileCheck %s
// RUN: clang -std=c++20 -O3 -I%S/../.. -S -emit-llvm -o - %s -march=sapphirerapids -mprefer-vector-width=512 | FileCheck %s
#include "support/llvm_release.h"

using namespace looptune::release::limit;

// Its size is 3: a load, a sum and the counter's step.
template <unsigned trips> [[gnu::always_inline]] inline float chain(const float *a) {
  float sum = 0;
  for (unsigned long i = 0; i < trips; i++) sum += a[i];
  return sum;
}

// Most iterations fold away.
template <unsigned trips> [[gnu::always_inline]] inline float folding(const float *a) {
  static constexpr int table[trips] = {0, 1, 0, 0, 2, 0, 0, 0, 3};
  float sum = 0;
  for (unsigned long i = 0; i < trips; i++)
    if (table[i]) sum += chain<32>(a + i * table[i]);
  return sum;
}

template <typename T, unsigned trips> [[gnu::always_inline]] inline void fill(T *a) {
#pragma clang loop vectorize_width(64) interleave_count(16)
  for (unsigned long i = 0; i < trips; i++) a[i] = T(1.1);
}

template <unsigned rows, unsigned bytes> [[gnu::always_inline]] inline void fillRows(double *a) {
  for (unsigned long i = 0; i < rows; i++)
    for (unsigned long j = 0; j < bytes / 8; j++) a[(bytes + 8) * i + j] = 1.1;
}

template <unsigned sums> inline float large(const float *a) {
  float sum = 0;
#pragma unroll
  for (unsigned long i = 0; i < sums; i++) sum += a[i];
  return sum;
}

extern "C" {
// CHECK-LABEL: @unasked_within
// CHECK-NOT: br
// CHECK-LABEL: @unasked_beyond
// CHECK: !llvm.loop
float unasked_within(const float *a) { return chain<unrolledUnasked / 12>(a); }
float unasked_beyond(const float *a) { return chain<unrolledUnasked / 3 + 1>(a); }

// CHECK-LABEL: @simulated_within
// CHECK-NOT: br
// CHECK-LABEL: @simulated_beyond
// CHECK: !llvm.loop
float simulated_within(const float *a) { return folding<simulatedTrips>(a); }
float simulated_beyond(const float *a) { return folding<simulatedTrips + 1>(a); }

// CHECK-LABEL: @hinted_within
// CHECK-NOT: br
// CHECK-LABEL: @hinted_beyond
// CHECK: !llvm.loop
void hinted_within(float *a) { fill<float, 16384>(a); }
void hinted_beyond(float *a) { fill<float, unrolledTrips / 1024 * 1024 + 1024>(a); }

// CHECK-LABEL: @bytes_within
// CHECK-NOT: br
// CHECK-LABEL: @bytes_beyond
// CHECK: !llvm.loop
void bytes_within(double *a) { fillRows<1, 1024>(a); }
void bytes_beyond(double *a) { fillRows<1, unrolledBytes + 256>(a); }

// CHECK-LABEL: @rows_within
// CHECK-NOT: br
// CHECK-LABEL: @rows_beyond
// CHECK: !llvm.loop
void rows_within(double *a) { fillRows<8, 2048>(a); }
void rows_beyond(double *a) { fillRows<unrolledRows + 1, 2048>(a); }

// CHECK-LABEL: @inlined_within
// CHECK-NOT: call
// CHECK-LABEL: @inlined_beyond
// CHECK: call
float inlined_within(const float *a) { return large<inlinedInstructions / 50>(a); }
float inlined_beyond(const float *a) { return large<inlinedInstructions / 3>(a); }
}
