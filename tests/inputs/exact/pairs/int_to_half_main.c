#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define RUN(call, out) do { feclearexcept(FE_ALL_EXCEPT); call; int f = fetestexcept(FE_ALL_EXCEPT); unsigned h = 0; \
  for (unsigned q = 0; q < sizeof out; q++) h = h * 31 + ((unsigned char *)&out)[q]; \
  printf("hash %08x invalid %d divzero %d overflow %d\n", h, !!(f & FE_INVALID), !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW)); } while (0)
void kernel(_Float16 *restrict h, const int *restrict v, int n);
int main(void) { _Float16 h[64] = {0}; int v[65]; for (int i = 0; i < 65; i++) v[i] = i * 2000; RUN(kernel(h, v, 64), h); }
