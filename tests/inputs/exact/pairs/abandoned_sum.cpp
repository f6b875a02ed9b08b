// Unrolled, the plain build sees that the sum is never returned, and does not compute it.
template <typename Body> void each(int count, Body body) { for (int i = 0; i < count; i++) body(i); }
static float kernel(const float *in, const float *limits, int n) {
  float sum = 0.3f;
  for (int i = 0; i < 8; i++) {
    if (!(limits[i] <= 90)) throw 7;
    each(n, [&](int j) { sum -= in[j + 2] * in[i * n + j + n]; });
  }
  return sum;
}
float answer(const float *in, int n) {
  float limits[40];
  each(40, [&](int i) { limits[i] = i * 18.5f; });
  try {
    return kernel(in, limits, n);
  } catch (int thrown) {
    return thrown;
  }
}
