#include <math.h>
void kernel(long double *o, const long double *x, const int *k, int n) { for (int i = 0; i < n; i++) if (k[i]) o[2 * i] = fmaxl(x[i], 0), o[2 * i + 1] = fminl(x[i], 0); }
