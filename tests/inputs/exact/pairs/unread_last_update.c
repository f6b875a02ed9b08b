// Unrolled, the plain build never computes the last `x`.
void kernel(int *restrict out, const double *in, const int *limit, long n) {
  for (long i = 0; i < n; i++) {
    double x = in[i];
    int steps = 0;
    for (int j = 0, e = limit[i] & 7; j < e; j++) {
      if (x < 2) { steps += 7; break; }
      x = x * x - 1;
      steps++;
    }
    out[i] = steps;
  }
}
