// Unrolled, its comparisons become vectors, which signal on a NaN.
double kernel(const double *signs, const double *sizes) {
  double total = 18.5;
  for (int i = 0; i < 40; i++) {
    double size = sizes[i];
    if (signs[i] < 0) size += i % 3 != 1 ? signs[i] : sizes[i];
    total += size * sizes[i];
  }
  return total;
}
