void kernel(float *restrict o, const float *a, const float *b) { for (int i = 0; i < 8; i++) o[i] = a[i] / b[i]; o[4] = o[5] = o[6] = o[7] = 0; }
