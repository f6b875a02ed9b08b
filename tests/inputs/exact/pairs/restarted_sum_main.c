#include <fenv.h>
#include <stdio.h>
float kernel(const float *, const char *, int);
int main(void) {
  static float cells[128];
  static char starts[64] = {1, 1};
  cells[0] = cells[64] = 3e38f;
  const float total = kernel(cells, starts, 64);
  printf("%g %d\n", total, fetestexcept(FE_OVERFLOW));
}
