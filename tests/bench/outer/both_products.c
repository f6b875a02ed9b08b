// A matrix and its transpose, each times a vector, in one pass.
// args: n=120

void both_products(const double *a, const double *x, const double *y, double *right, double *left, int n) {
  for (int i = 0; i < n; i++) {
    right[i] = 0;
    for (int j = 0; j < n; j++) {
      left[j] += y[i] * a[i * n + j];
      right[i] += a[i * n + j] * x[j];
    }
  }
}
