void kernel(_Float16 *restrict h, const int *restrict v, int n) { for (int i = 0; i < n; i++) { int x = v[i]; _Float16 y = 1; if (x < 60000) y = x + v[i + 1] % 2; h[i] = y; } }
