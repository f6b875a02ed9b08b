#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define RUN(call, out) do { feclearexcept(FE_ALL_EXCEPT); call; int f = fetestexcept(FE_ALL_EXCEPT); unsigned h = 0; \
  for (unsigned q = 0; q < sizeof out; q++) h = h * 31 + ((unsigned char *)&out)[q]; \
  printf("hash %08x invalid %d divzero %d overflow %d\n", h, !!(f & FE_INVALID), !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW)); } while (0)
void kernel(float *o, const float *x, int n);
int main(void) { float o[3] = {0}, x[7] = {1, -1, 4, 2, -3, 5, 6}; RUN(kernel(o, x, 3), o); }
