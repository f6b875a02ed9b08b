// The wide copy is a function of its own, and it fuses nothing that the generic code would not.
// RUN: %simplified %s | %opt -passes='looptune-attach,default<O3>' -looptune-hint='0=guard_cpu(3)' | llc -o - | FileCheck %s --implicit-check-not=vfmadd -DWIDE=ymm -DLEVEL=3
// RUN: %simplified %s | %opt -passes='looptune-attach,default<O3>' -looptune-hint='0=guard_cpu(4)' | llc -o - | FileCheck %s --implicit-check-not=vfmadd -DWIDE=zmm -DLEVEL=4
// RUN: %simplified -march=x86-64-v3 %s | %opt -passes='looptune-attach,default<O3>' -looptune-hint='0=guard_cpu(4)' | llc -o - | FileCheck %s --check-prefix=FUSED

// CHECK-LABEL: axpy:
// CHECK-NOT: {{[yz]mm|	v[a-z]+}}
// CHECK: looptune.cpu_level
// CHECK-NOT: {{[yz]mm|	v[a-z]+}}
// CHECK: cpuid
// CHECK: axpy.guarded.v[[LEVEL]]:
// CHECK: vmulps {{.*}}[[WIDE]]
// CHECK: vaddps {{.*}}[[WIDE]]

// FUSED: axpy.guarded.v4:
// FUSED: vfmadd{{.*}}zmm
void axpy(float *restrict y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}
