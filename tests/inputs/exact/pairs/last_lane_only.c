double kernel(double *restrict a, int *restrict b, int n) {
  for (int i = 0; i < n; i++) b[i] = b[i] * 3 + 1;
  double t = 0;
  for (int i = 0; i < n; i++) { t = a[i] * a[i]; a[i] -= 1; }
  return t;
}
