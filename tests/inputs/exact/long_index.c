#include <stdio.h>
#define TWICE(step) step step
__attribute__((noinline)) void kernel(float *out, const float *table, const float *fee, TYPE n) {
  for (TYPE i = 0; i < n; i++) {
    TYPE amount = i;
    TWICE(TWICE(TWICE(TWICE(TWICE(amount += amount / 32;)))))
    out[i] = table[amount] - fee[i] / 3;
  }
}
float out[64], table[1024] = {1, 2, 3}, fee[64] = {4, 5};
int main(void) {
  kernel(out, table, fee, 64);
  printf("%g %g\n", out[1], out[2]);
}
