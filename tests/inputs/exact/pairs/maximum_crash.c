void kernel(float *o, const float *a, const float *b, const int *k, int n) { for (int i = 0; i < n; i++) if (k[i] == 3 || k[i + 1] > 9) o[i] = __builtin_elementwise_maximum(a[i], b[i]); }
