// A rare store makes the divisor 0, and only the exit keeps the loop from dividing by it.
long kernel(const int *cells, int *left, int total, long n) {
  long i = 0;
  for (; i < n; i++) {
    if (cells[i] < 0 || *left == 0) break;
    if (cells[i] > total / *left) --*left;
  }
  return i;
}
