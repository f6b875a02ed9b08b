#include <stdio.h>
#include <stdlib.h>
#define EACH(index) for (int index = 0; index < n; index++)
__attribute__((noinline)) void kernel(short *out, const float *in, int n) { KERNEL; }
int main(void) {
  void *buffer = malloc(sizeof(float) * 64 * 64);
  for (int i = 0; i < 64 * 64; i++) ((float *)buffer)[i] = i % 7 * 0.125f;
  kernel(buffer, buffer, 64);
  for (int i = 0; i < 128; i++) printf("%d\n", ((unsigned char *)buffer)[i * STEP]);
}
