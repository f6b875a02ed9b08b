#include <stdio.h>
__attribute__((noinline)) void kernel(int *restrict out, const int (*restrict voices)[4096], size_t n) {
  for (unsigned i = 0; i < n; i++) {
    int sum = 0;
    for (int v = 0; v < 48; v++) sum += voices[v][(i + 1) & 4095] * (v + 1) >> 3;
    out[i] = sum;
  }
}
int voices[49][4096], out[5000];
int main(void) {
  for (int i = 0; i < 49 * 4096; i++) voices[i / 4096][i % 4096] = i * 37 % 1000;
  kernel(out, voices, 5000);
  for (int i = 4090; i < 4200; i++) printf("%d\n", out[i]);
}
