// The plain build unrolls the loop over k, and its interleaved vectors then skip the sums that are overwritten.
void kernel(float *out, const float *in, int n) {
  for (int j = 0; j < n; j++) {
    float sum = 0;
    for (int k = 0; k < 3; k++) sum -= in[j + 5] * in[j];
    *out = sum;
  }
}
