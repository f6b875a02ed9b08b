#include <math.h>
void kernel(float *o, float *a, float *b, int n) { for (int i = 0; i < n; i++) { int ok = isfinite(a[i]); b[i] = 1; o[i] = ok ? fmodf(a[i], 3) : 0; } }
