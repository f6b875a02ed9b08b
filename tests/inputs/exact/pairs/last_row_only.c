double kernel(const double *a, const double *b, int m, int k) { double t = 0; for (int j = 0; j < m; j++) { t = a[j]; for (int l = 0; l < k; l++) t += a[j] * b[j]; } return t; }
