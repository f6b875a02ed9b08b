void kernel(float *o, const float *x, int n) { for (int i = 0; i < n; i++) { float s = 0; for (int j = 0; j < 40; j++) { float v = x[i + 1]; if (v > 0) s += __builtin_sqrtf(v); } o[i] += s; } }
