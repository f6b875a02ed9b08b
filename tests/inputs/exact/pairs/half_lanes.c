void kernel(_Float16 *restrict o, const _Float16 *a, const _Float16 *b, int n) { for (int i = 0; i < n; i++) o[i] = a[i] / b[i]; }
