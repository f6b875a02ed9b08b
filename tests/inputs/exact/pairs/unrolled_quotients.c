float kernel(const float *w, int n) {
  float total = 1.1f;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 16; j++) total += w[((i ^ 1) & 63) % 40] / w[j * 2];
  return total;
}
