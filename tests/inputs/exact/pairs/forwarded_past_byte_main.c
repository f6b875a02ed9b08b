#include <stdio.h>
void kernel(unsigned long *, unsigned long *, unsigned long *, const unsigned long *, long);
int main(void) {
  unsigned long a[33] = {0}, b[32], c[32], d[32] = {0};
  kernel(a, b, c, d, 32);
  printf("%lx %lx %lx (the source gives 701 701 701)", a[0], a[1], a[2]);
}
