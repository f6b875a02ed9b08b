// Unrolled, the plain build sees that the sum is never returned, and does not compute it.
float kernel(const float *in, int n) {
  float limits[40], sum = 0;
  for (int i = 0; i < 40; i++) limits[i] = i * 18.5f;
  for (int i = 0; i < 8; i++) {
    if (!(limits[i] <= 90)) return -1;
    for (int j = 0; j < n; j++) sum -= in[j] * in[i * n + j];
  }
  return sum;
}
