void kernel(float *restrict o, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) { o[i] = a[i]; o[i + 1] = a[i] * b[i]; } }
