void kernel(double *o, const int *d, double x, int n, int m) { for (int j = 0; j < m; j++) { int k = d[j]; for (int i = 0; i < n; i++) o[i] += x / (i % k + (k > 1)); } }
