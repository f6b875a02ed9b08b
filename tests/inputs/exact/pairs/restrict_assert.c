#include <assert.h>
void kernel(double *restrict o, const double *restrict x, int n) { for (int i = 0; i < n; i++) { assert(x[i] > 0); o[n - 1 - i] = x[i] * 3; o[i / 2] += 0.5; } }
