#include <fenv.h>
#include <math.h>
#include <stdio.h>
void kernel(double *, const double *, int);
int main(void) {
  double to[32], from[32] = {1, 2, NAN};
  feclearexcept(FE_ALL_EXCEPT);
  kernel(to, from, 32);
  printf("%g, invalid %d\n", to[0], !!fetestexcept(FE_INVALID));
}
