#include <fenv.h>
#include <math.h>
#include <stdio.h>
void kernel(float *, const float *, long);
int main(void) {
  float a[64], b[32] = {[3] = NAN};
  feclearexcept(FE_ALL_EXCEPT);
  kernel(a, b, 32);
  printf("invalid=%d", !!fetestexcept(FE_INVALID));
}
