unsigned kernel(const int *s, int n) { unsigned m = 0; for (int i = 0; i < n; i++) m |= 1u << s[i]; return m; }
