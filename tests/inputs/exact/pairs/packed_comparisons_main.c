#include <fenv.h>
#include <math.h>
#include <stdio.h>
double kernel(const double *, const double *);
int main(void) {
  double signs[40], sizes[40] = {0};
  for (int i = 0; i < 40; i++) signs[i] = NAN;
  feclearexcept(FE_ALL_EXCEPT);
  double total = kernel(signs, sizes);
  printf("%g, invalid %d\n", total, !!fetestexcept(FE_INVALID));
}
