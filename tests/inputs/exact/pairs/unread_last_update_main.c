#include <fenv.h>
#include <stdio.h>
void kernel(int *, const double *, const int *, long);
int main(void) {
  int out[32], limit[32]; double in[32];
  for (int e = 1; e < 8; e++) {
    // Only the last update, which nothing reads, overflows.
    double x = 1e200; for (int j = 1; j < e; j++) x = __builtin_sqrt(x);
    for (int i = 0; i < 32; i++) in[i] = x, limit[i] = e;
    feclearexcept(FE_ALL_EXCEPT);
    kernel(out, in, limit, 32);
    printf("overflow=%d ", !!fetestexcept(FE_OVERFLOW));
  }
}
