double kernel(const double *x, double *o) { double t[100]; t[0] = 0.1; t[1] = 10; for (int i = 2; i < 100; i++) t[i] = x[i] / (x[i - 1] + t[i - 1]); *o = t[99]; return t[0] * t[1] - 1; }
