#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define RUN(call, out) do { feclearexcept(FE_ALL_EXCEPT); call; int f = fetestexcept(FE_ALL_EXCEPT); unsigned h = 0; \
  for (unsigned q = 0; q < sizeof out; q++) h = h * 31 + ((unsigned char *)&out)[q]; \
  printf("hash %08x invalid %d divzero %d overflow %d\n", h, !!(f & FE_INVALID), !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW)); } while (0)
float kernel(const float *a, const float *b, const int *use, int n);
int main(void) { float a[8] = {1, 1, INFINITY, 1, 1, 1, 1, 1}, b[8] = {0}, last; int use[8] = {1, 1, 1, 1, 1, 1, 1, 1}; RUN(last = kernel(a, b, use, 8), last); }
