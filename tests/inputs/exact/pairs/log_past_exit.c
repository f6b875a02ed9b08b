#include <math.h>
int kernel(const float *a, int n) {
  int i = 0;
  for (; i < n; i++) {
    if (!(a[i] > 0)) break;
    if (logf(a[i]) > 7) break;
  }
  return i;
}
