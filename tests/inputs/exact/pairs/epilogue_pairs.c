void kernel(float *restrict a, const float *restrict b) { for (int i = 0; i < 1010; i++) a[i] = a[i] / b[i]; }
