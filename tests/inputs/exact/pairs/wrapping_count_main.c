#include <stdio.h>
void kernel(float *, const float *, int);
int main(void) {
  float out[32] = {0}, ring[32] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  kernel(out, ring, 9);
  printf("%g\n", out[12]);
}
