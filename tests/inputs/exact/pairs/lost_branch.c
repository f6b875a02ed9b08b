float kernel(const float *c, int n) { float total = 1; for (int i = 0; i < n; i++) { float t = c[i + 2]; if (c[i + 1] < 1) t -= c[i]; total += t * total; } return total; }
