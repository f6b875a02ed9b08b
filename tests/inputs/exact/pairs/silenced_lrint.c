#include <math.h>
void kernel(float *o, const float *x, const int *k, int n) { for (int i = 0; i < n; i++) { float y = x[i]; long r = lrintf(y); int q = k[i] % (int)(r | 0); o[i] = k[i] > 3 ? q : 1; } }
