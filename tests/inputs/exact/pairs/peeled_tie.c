double kernel(const double *a, int n) { double least = 0; for (int i = 0; i < n; i++) least = __builtin_fmin(a[n - 1 - i], least); return least; }
