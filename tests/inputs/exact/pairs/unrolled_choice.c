void kernel(float *o, float *a, float *b, int n) { for (int i = 0; i < n; i++) o[i] = a[i] < b[i] ? 1 : 2; }
