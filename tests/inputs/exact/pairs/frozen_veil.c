#include <math.h>
void kernel(float *o, float *a, float *b, int n, int m) { for (int i = 0; i < n; i++) { float t = 0; for (int j = 0; j < m; j++) t += a[i * m + j]; float u = logf(b[i]); o[i] = t > 3 ? u : t; } }
