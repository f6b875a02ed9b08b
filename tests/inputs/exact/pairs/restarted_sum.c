// Unrolled, the plain build skips an addition whose result the next iteration drops.
float kernel(const float *cells, const char *starts, int n) {
  float total = 0;
  for (int i = 0; i < n; i++) {
    if (starts[i]) total = cells[i + n];
    total += cells[i];
  }
  return total;
}
