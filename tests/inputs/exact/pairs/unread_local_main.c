#include <fenv.h>
#include <stdio.h>
double kernel(const double *);
int main(void) {
  double in[40] = {1, 2, 1e300};
  feclearexcept(FE_ALL_EXCEPT);
  double square = kernel(in);
  printf("%g, overflow %d\n", square, !!fetestexcept(FE_OVERFLOW));
}
