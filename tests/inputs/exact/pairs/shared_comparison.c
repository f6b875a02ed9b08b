// Two neighbours compare the same number, which the plain build's vectors do once, and quietly.
void kernel(double *restrict to, const double *restrict from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = (from[i / 2] > 0 ? from[i / 2] : from[i]) + from[i] * from[n - 1 - i];
}
