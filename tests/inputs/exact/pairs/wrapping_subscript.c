void kernel(unsigned *a, unsigned *b, int n, int m) { for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[(j * 41 + i) & 63] = b[j] * 3 + i; }
