#include <stdio.h>
__attribute__((noinline)) void kernel(float *restrict ring, const float *restrict in, int frames, int length, int hop, int mask) {
  for (int f = 0; f < frames; f++) {
    float level = 0;
    for (int t = 0; t < length; t++) {
      level += (in[f * length + t] - level) / 3;
      ring[(f * hop + t) & mask] = level;
    }
  }
}
float in[1024], ring[1024];
int main(void) {
  for (int i = 0; i < 1024; i++) in[i] = i % 7;
  kernel(ring, in, 32, 32, 16, 1023);
  for (int i = 0; i < 512; i++) printf("%g\n", ring[i]);
}
