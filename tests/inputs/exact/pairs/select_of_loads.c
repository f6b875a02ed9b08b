void kernel(float *restrict o, const float *x, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) { float p = a[i], q = b[i]; o[i] = x[i] < 1.5f ? p : q; } }
