#include <math.h>
#include <stdio.h>
#define EACH(index) for (int index = 0; index < n; index++)
__attribute__((noinline)) void kernel(float *out, const float *x, int n) { KERNEL; }
float x[64 * 64], out[64];
int main(void) {
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < 64 * 64; i++) x[i] = (i * i + round) % 11 > 1 ? -1 : (i * 7 + round) % 3 ? 0.0f : -0.0f;
    kernel(out, x, 64);
    for (int i = 0; i < 64; i++) printf("%g\n", out[i]);
  }
}
