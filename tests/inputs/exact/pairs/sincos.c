#include <math.h>
void kernel(double *out, const double *in, int n) { for (int i = 0; i < n; i++) if (WANTED) { const double a = in[i], s = sin(a), c = cos(a); out[i] = s - c; } }
