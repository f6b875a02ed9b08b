#include <stdio.h>
static inline void kernel(float *restrict y, const float *restrict x, float a) {
  for (int i = 0; i < 96; i++) y[i] += a * x[i];
}
void portable(float *restrict y, const float *restrict x, float a) { kernel(y, x, a); }
__attribute__((target("avx2,fma"), noinline)) void fast(float *y, const float *x, float a) { kernel(y, x, a); }
float x[96], y[96];
volatile float gain = 0.77f;
int main(void) {
  for (int i = 0; i < 96; i++) x[i] = i / 7.f, y[i] = -i / 9.f;
  fast(y, x, gain);
  for (int i = 0; i < 96; i++) printf("%a\n", y[i]);
}
