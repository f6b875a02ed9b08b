#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) void kernel(float *out, const float *in, const float *scale, int n) {
  for (int r = 0; r < n; r++) {
    assert(scale[r] < 100);
    float sum = 0;
    for (int c = 0; c < n; c++) sum += in[c * n + r];
    out[r] = sum * scale[r];
  }
}
float out[64], in[64 * 64], scale[64];
static void onAbort(int number) {
  int done = 0;
  while (out[done] != 0) done++;
  printf("%d rows were finished\n", done);
  fflush(stdout);
  _exit(0);
}
int main(void) {
  for (int i = 0; i < 64 * 64; i++) in[i] = scale[i % 64] = 1;
  scale[31] = 1000;
  signal(SIGABRT, onAbort);
  kernel(out, in, scale, 64);
}
