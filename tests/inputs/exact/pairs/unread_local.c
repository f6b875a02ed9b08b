void kernel(float *restrict o, const float *a, const float *b) { float t[8]; for (int i = 0; i < 8; i++) t[i] = a[i] / b[i]; o[0] = t[0]; o[1] = t[7]; }
