void kernel(int *out, const int *total, const float *size, const int *keep, int n) {
  for (int i = 0; i < n; i++) {
    int each = total[i] / (int)size[i]; /* size[i] >= 1 always */
    out[i] = keep[i] ? each : 0;
  }
}
