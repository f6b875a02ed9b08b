#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define RUN(call, out) do { feclearexcept(FE_ALL_EXCEPT); call; int f = fetestexcept(FE_ALL_EXCEPT); unsigned h = 0; \
  for (unsigned q = 0; q < sizeof out; q++) h = h * 31 + ((unsigned char *)&out)[q]; \
  printf("hash %08x invalid %d divzero %d overflow %d\n", h, !!(f & FE_INVALID), !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW)); } while (0)
void kernel(long double *o, const long double *x, const int *k, int n);
int main(void) { static long double o[4], x[2] = {-0.0L, 0.0L}; int k[2] = {1, 1}; kernel(o, x, k, 2); printf("%Lg %Lg %Lg %Lg\n", o[0], o[1], o[2], o[3]); }
