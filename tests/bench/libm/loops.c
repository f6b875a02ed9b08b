// One loop for each function of libm that vectors compute. It is built twice, with NAME(x) as `plain_x` and as `tuned_x`.
#include <math.h>

#define LOOP(function, type, ...)                                                                            \
  void NAME(function)(type *restrict out, const type *restrict x, const type *restrict y, long count) {      \
    for (long i = 0; i < count; i++)                                                                         \
      out[i] = function(__VA_ARGS__);                                                                        \
  }

LOOP(expf, float, x[i])
LOOP(logf, float, x[i])
LOOP(sinf, float, x[i])
LOOP(cosf, float, x[i])
LOOP(powf, float, x[i], y[i])
LOOP(exp, double, x[i])
LOOP(log, double, x[i])
LOOP(sin, double, x[i])
LOOP(cos, double, x[i])
LOOP(pow, double, x[i], y[i])
