// The call stays only for errno, behind comparisons that signal on a NaN in vectors.
#include <math.h>
void kernel(float *restrict a, const float *restrict b, long n) {
  for (long i = 0; i < n; i++) {
    a[2 * i] = expf(b[i]);
    a[2 * i + 1] = b[i] - 3;
    a[2 * i] = b[i] + 1;
  }
}
