#include <math.h>
void kernel(float *restrict o, const float *a, int n) { for (int i = 0; i < n; i++) o[i] = a[i] > 0 ? logf(a[i]) : 0; }
