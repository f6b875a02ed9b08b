float kernel(const float *a, float *restrict b, int n) { float least = 0; for (int i = 0; i < n; i++) { least = __builtin_fminf(a[i], least); b[i] = least; } return least; }
