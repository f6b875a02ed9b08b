float kernel(const float *a, const float *b, const int *use, int n) { float t = 0; for (int i = 0; i < n; i++) { t = a[i]; if (use[i]) t *= b[i]; } return t; }
