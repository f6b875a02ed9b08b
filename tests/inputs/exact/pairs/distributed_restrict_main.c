#include <stdio.h>
void kernel(float *, float *, const float *, int);
int main(void) {
  static float a[41] = {0.9f}, b[40], c[40];
  kernel(a, b, c, 40);
  printf("%g %g\n", a[2], a[3]);
}
