void kernel(unsigned char *restrict b, const unsigned char *restrict d, int n, int m) { for (int i = 0; i < n; i++) { int t = 2; for (int j = 0; j < m; j++) t += d[n - 1 - i] / 7; b[i] = t; } }
