// A matrix and its transpose, each times a vector, in one pass.
// args: n=120

void both_products(const double *matrix, const double *x, const double *y, double *right, double *left, int n) {
  for (int i = 0; i < n; i++) {
    right[i] = 0;
    for (int j = 0; j < n; j++) {
      left[j] += y[i] * matrix[i * n + j];
      right[i] += matrix[i * n + j] * x[j];
    }
  }
}
