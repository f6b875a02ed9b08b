double one[4096], other[4096];
void kernel(int steps, int n) {
  double *from = one, *to = other;
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) to[i] = from[i] / 2 + from[n - 1];
    double *spare = from; from = to; to = spare;
  }
}
