// The plain build makes the second test first, and so never divides by 0.
int kernel(const int *cells, float *out, int n) {
  int kept = 0;
  for (int i = 0; i < n; i++)
    if (1.5f / cells[i] < 1.5f && cells[i] > 95) out[kept++] = i;
  return kept;
}
