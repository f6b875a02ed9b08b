// RUN makes the call, and prints a hash of its output and the flags that it raised.
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define RUN(call, out) do { feclearexcept(FE_ALL_EXCEPT); call; int f = fetestexcept(FE_ALL_EXCEPT); unsigned h = 0; \
  for (unsigned q = 0; q < sizeof out; q++) h = h * 31 + ((unsigned char *)&out)[q]; \
  printf("hash %08x invalid %d divzero %d overflow %d\n", h, !!(f & FE_INVALID), !!(f & FE_DIVBYZERO), !!(f & FE_OVERFLOW)); } while (0)
