#include <math.h>
#include <stdio.h>
static float kernel(float *restrict out, const float *restrict in, int n) {
  float gain = 1;
  for (int t = 0; t < n; t++) {
    out[t] = gain * in[t];
    gain *= 0.9f;
  }
  return gain;
}
float in[64], out[64];
volatile int sixteen = 16;
int main(void) {
  float left = kernel(out, in, sixteen);
  printf("%a\n", AFTER);
}
