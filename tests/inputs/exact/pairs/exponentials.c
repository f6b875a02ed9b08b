#include <math.h>
void kernel(float *out, const float *in, int n) { for (int i = 0; i < n; i++) out[i] = expf(in[i]); }
