// Inlining must not change a rounding, or make of the nest something that no guard could copy.
// RUN: %simplified -march=skylake-avx512 %s | %opt -passes=looptune-attach,looptune-guard -S 2>&1 \
// RUN:   -looptune-hint='0=guard_callee(scale)' -looptune-hint='1=guard_callee(scale)' -looptune-hint='2=guard_callee(walk)' \
// RUN:   -looptune-hint='3=guard_callee(todo)' -looptune-hint='4=guard_callee(invert)' | FileCheck %s
#include <immintrin.h>
#define EACH for (long i = 0; i < n; i++)
struct Line { float slope, start; };
typedef float Scale(const struct Line *, float);

// CHECK: global: no guard: it could change which floating-point constants the compiler folds
static const struct Line fixed = {0x1.001p0f, -1};
void global(float *out, Scale *step, long n) { EACH out[i] = step(&fixed, out[i]); }

// CHECK: local: no guard: it could change which floating-point constants the compiler folds
void local(float *out, Scale *step, long n) { struct Line own = {0x1.001p0f, -1}; EACH out[i] = step(&own, out[i]); }

// CHECK: tangled: no guard: it jumps into the middle of a loop
void tangled(int *out, int (*step)(int), long n) { EACH out[i] = step(out[i]); }

// CHECK: stub: no guard: the function that it calls never returns
void stub(int *out, int (*step)(int), long n) { EACH out[i] += step(out[i]); }

// CHECK: wide: no guard: the function that it calls has vectors of its own
void wide(float *out, void (*step)(float *), long n) { EACH step(out + 16 * i); }

float scale(const struct Line *line, float x) { return x * (line->slope * line->slope + line->start); }
int todo(int x) { abort(); }
void invert(float *all) { _mm512_storeu_ps(all, _mm512_rcp14_ps(_mm512_loadu_ps(all))); }
int walk(int x) {
  int total = 0;
  if (x & 1) goto odd;
even:
  total = total * 3 + x;
  if ((x -= 3) < 0) return total;
odd:
  total ^= x * 5;
  if ((x -= 2) > 0) goto even;
  return total;
}
