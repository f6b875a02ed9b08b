void kernel(float *restrict o, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) o[i % 2] = a[i] * b[i]; }
