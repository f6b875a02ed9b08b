#include <fenv.h>
#include <stdio.h>
int kernel(const int *, float *, int);
int main(void) {
  static int cells[64];
  static float out[64];
  const int kept = kernel(cells, out, 64);
  printf("%d %d\n", kept, fetestexcept(FE_DIVBYZERO));
}
