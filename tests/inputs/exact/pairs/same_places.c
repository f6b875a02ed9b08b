void kernel(float *restrict out, const float *a, const float *b, int m) { for (int j = 0; j < m; j++) for (int l = 0; l < 3; l++) out[l] = a[j] * b[l]; }
