void kernel(double *o, const int *use, double x, int n) { for (int j = 0; j < n; j++) for (int i = 0; i < 100; i++) if (use[i]) o[use[i] + j] = x / i; }
