void kernel(float *restrict o, const float *x, int n) { for (int i = 0; i < n; i++) { if (__builtin_fabsf(x[i]) < 1000) o[i] += x[i] * x[i]; o[i] += 2; } }
