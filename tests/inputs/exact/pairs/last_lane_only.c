void kernel(double *a, int *restrict b, double *last, int n) {
  for (int i = 0; i < n; i++) b[i] = b[i] * 3 + 1;
  for (int i = 0; i < n; i++) { *last = a[i] * a[i]; a[i] -= 1; }
}
