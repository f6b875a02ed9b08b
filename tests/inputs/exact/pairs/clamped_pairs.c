void kernel(float *restrict a, const float *restrict b, int n) { for (int i = 0; i < n; i++) a[i + 2] = a[i] / b[i]; }
