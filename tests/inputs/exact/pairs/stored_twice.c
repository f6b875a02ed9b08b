void kernel(float *o, const float *a, const float *b, int n) { for (int i = 0; i < n; i++) { o[i] = a[i] * b[i]; o[i] = a[i] - b[i]; } }
